# For a machine with no GPU:
# docker compose -f deploy/compose.yaml -f deploy/compose.cpu.yaml up --build -d
services:
  nextview:
    build:
      args:
        VARIANT: cpu
    image: nextview:cpu
    environment:
      NEXTVIEW_DEVICE: cpu
    deploy: !reset null

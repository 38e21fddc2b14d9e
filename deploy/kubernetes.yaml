# kubectl create secret generic nextview --from-literal=token="$(openssl rand -hex 32)"
# kubectl apply -f deploy/kubernetes.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: nextview
spec:
  # A scene lives in one pod. More replicas need a proxy that routes by the nextview-scene header.
  replicas: 1
  strategy:
    type: Recreate # a rolling update would wait for a second GPU
  selector:
    matchLabels: { app: nextview }
  template:
    metadata:
      labels: { app: nextview }
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # they would add NEXTVIEW_* variables
      terminationGracePeriodSeconds: 30 # longer than the server's drain
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: nextview
          image: nextview # replace it with the image in your registry
          imagePullPolicy: IfNotPresent
          env:
            - name: NEXTVIEW_TOKEN
              valueFrom:
                secretKeyRef: { name: nextview, key: token }
            - name: NEXTVIEW_DEVICE
              value: cuda
          ports:
            - { name: grpc, containerPort: 50051 }
            - { name: metrics, containerPort: 9464 }
          resources:
            requests: { cpu: "2", memory: 4Gi }
            limits: { memory: 16Gi, nvidia.com/gpu: "1" }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          startupProbe:
            grpc: { port: 50051 }
            periodSeconds: 2
            failureThreshold: 90
          readinessProbe:
            grpc: { port: 50051 }
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            grpc: { port: 50051 }
            periodSeconds: 10
            timeoutSeconds: 5
---
apiVersion: v1
kind: Service
metadata:
  name: nextview
  labels: { app: nextview }
spec:
  selector: { app: nextview }
  ports:
    - { name: grpc, port: 50051, targetPort: grpc, appProtocol: grpc }
    - { name: metrics, port: 9464, targetPort: metrics }

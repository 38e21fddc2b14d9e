#!/bin/sh
# Scores three views with no code: score.sh [HOST:PORT]. grpcurl learns the messages by reflection.
#
# In JSON, arrays are base64. request.json holds a 16x12 image of a ball in uint16 millimetres, and three
# float64 poses: where the camera is, a quarter turn on, and the far side. The reply's `best` is a row.
set -eu
grpcurl -plaintext -expand-headers ${NEXTVIEW_TOKEN:+-H 'authorization: Bearer ${NEXTVIEW_TOKEN}'} -d @ \
    "${1:-127.0.0.1:50051}" nextview.v1.NextView/ScoreCandidates <"$(dirname "$0")/request.json"

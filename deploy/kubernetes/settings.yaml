# What both roles share. Name your own etcd and bucket here. The Secrets are
# yours to make: see "Kubernetes" in docs/operations.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: shamal
  labels: {app.kubernetes.io/name: shamal}
data:
  SHAMAL_ETCD: https://etcd-0.etcd:2379,https://etcd-1.etcd:2379,https://etcd-2.etcd:2379
  SHAMAL_BLOBS: s3://YOUR_BUCKET?region=YOUR_REGION
  SHAMAL_LOG_FORMAT: json

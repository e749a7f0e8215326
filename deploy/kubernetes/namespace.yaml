apiVersion: v1
kind: Namespace
metadata:
  name: tracerd
  labels:
    # Whoever may change or enter a pod here can read all memory of every node.
    pod-security.kubernetes.io/enforce: privileged

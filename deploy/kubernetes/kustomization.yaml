apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - config.yaml
  - daemonset.yaml
images:
  # Name the registry to which you pushed the image of ../Containerfile.
  - name: tracerd
    newName: registry.example.com/tracerd
    newTag: 0.1.0

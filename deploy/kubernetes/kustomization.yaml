# Bring your own PostgreSQL and Redis, and put their URLs in the Secret `matinee` first:
#   kubectl create secret generic matinee --from-env-file=matinee.env
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - service.yaml
  - ingress.yaml
  - scaling.yaml
images:
  - name: matinee
    newName: registry.example.org/matinee
    newTag: 0.2.0
configMapGenerator:
  - name: matinee
    literals:
      - MATINEE_PUBLIC_URL=https://example.org
      # Where the ingress controller's requests come from: usually the cluster's pod network.
      - MATINEE_TRUSTED_PROXIES=10.244.0.0/16

apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: matinee
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: matinee
  minReplicas: 2
  # Each pod takes up to 19 connections, and a rollout adds a pod. Four is all that fits in PostgreSQL's
  # default max_connections of 100: raise the two together.
  maxReplicas: 4
  metrics:
    - type: Resource
      resource:
        name: cpu
        target:
          type: Utilization
          averageUtilization: 100
  behavior:
    # All of a pod's viewers reconnect when it goes, so shrink late and slowly.
    scaleDown:
      stabilizationWindowSeconds: 900
      policies:
        - type: Pods
          value: 1
          periodSeconds: 300
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: matinee
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: matinee

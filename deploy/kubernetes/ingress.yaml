# The controller must pass WebSocket upgrades, and allow a connection 20 s of silence. No affinity is needed.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: matinee
  annotations:
    nginx.ingress.kubernetes.io/proxy-body-size: 8m
    # A desktop player's link to a film has a secret in its path, and a sign-on's return has a code.
    nginx.ingress.kubernetes.io/enable-access-log: "false"
spec:
  ingressClassName: nginx # One of those that `kubectl get ingressclass` lists.
  tls:
    - hosts: [example.org]
      secretName: matinee-tls
  rules:
    - host: example.org
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: matinee
                port:
                  name: http

apiVersion: v1
kind: Service
metadata:
  name: matinee
spec:
  selector:
    app.kubernetes.io/name: matinee
  ports:
    - name: http
      port: 80
      targetPort: http

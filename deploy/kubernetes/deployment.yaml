apiVersion: apps/v1
kind: Deployment
metadata:
  name: matinee
spec:
  # No `replicas`: scaling.yaml decides.
  selector:
    matchLabels:
      app.kubernetes.io/name: matinee
  # A release that migrates the database does not start while older nodes run, so a rolling update would stall.
  strategy:
    type: Recreate
  template:
    metadata:
      labels:
        app.kubernetes.io/name: matinee
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9090"
    spec:
      # The Service would otherwise set MATINEE_PORT to tcp://…, which Matinee reads as its --port.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: matinee
      containers:
        - name: matinee
          image: matinee
          envFrom:
            - configMapRef:
                name: matinee
            - secretRef:
                name: matinee
          env:
            # Named here so that a Secret without it stops the pod, rather than starting a database in it.
            - name: MATINEE_DATABASE_URL
              valueFrom:
                secretKeyRef:
                  name: matinee
                  key: MATINEE_DATABASE_URL
            - name: MATINEE_DATABASE_WAIT
              value: "120"
            # Time for the ingress to stop sending here, before the sockets are told to reconnect.
            - name: MATINEE_STOP_DELAY
              value: "10"
            # Uploads need a volume that all pods share. With one, drop this and set MATINEE_UPLOAD_DIR.
            - name: MATINEE_UPLOAD_QUOTA
              value: "0"
          ports:
            - name: http
              containerPort: 8080
            - name: metrics
              containerPort: 9090
          startupProbe:
            httpGet:
              path: /healthz
              port: http
            periodSeconds: 2
            failureThreshold: 150
          # Liveness ignores the stores: restarting every node would not bring PostgreSQL back.
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 3
            timeoutSeconds: 3
            failureThreshold: 2
          resources:
            requests:
              cpu: 500m
              memory: 256Mi
            limits:
              memory: 2Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: scratch
              mountPath: /tmp
            - name: cache
              mountPath: /data
      volumes:
        - name: scratch
          emptyDir: {}
        - name: cache
          emptyDir: {}

# Two replicas behind an Ingress. They need your Postgres, your S3 bucket and the Secret
# `deskside`: see docs/production.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: deskside
data:
  DESKSIDE_PUBLIC_URL: https://desk.example.com
  # The addresses of the Ingress controller's pods.
  DESKSIDE_TRUSTED_PROXIES: 10.244.0.0/16
  DESKSIDE_S3_BUCKET: deskside
  DESKSIDE_S3_ENDPOINT: https://s3.example.com
  DESKSIDE_MEDIA_LISTEN: 0.0.0.0:7421
  DESKSIDE_REPLICA_LISTEN: 0.0.0.0:7422
  DESKSIDE_LOG_FORMAT: json
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: deskside
spec:
  serviceName: deskside
  replicas: 2
  selector:
    matchLabels: &server
      app.kubernetes.io/name: deskside
      app.kubernetes.io/component: server
  template:
    metadata:
      labels: *server
    spec:
      # They would add variables whose names start with DESKSIDE.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: server
          image: registry.example.com/deskside-server:0.1.0
          args: [serve]
          envFrom:
            - configMapRef:
                name: deskside
            - secretRef:
                name: deskside
          env:
            # Video goes straight to the replica's machine, so each machine takes one replica.
            - name: DESKSIDE_PUBLIC_ADDRESSES
              valueFrom:
                fieldRef:
                  fieldPath: status.hostIP
          ports:
            - { name: http, containerPort: 7420 }
            - { name: media-udp, containerPort: 7421, hostPort: 7421, protocol: UDP }
            - { name: media-tcp, containerPort: 7421, hostPort: 7421, protocol: TCP }
            - { name: replicas, containerPort: 7422 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 2
            timeoutSeconds: 5
          resources:
            requests: { cpu: 500m, memory: 256Mi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: tmp, emptyDir: {} }
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 1Gi }
---
# Its name gives Prometheus every replica's address, also while Postgres is away and none is ready.
apiVersion: v1
kind: Service
metadata:
  name: deskside
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: deskside
    app.kubernetes.io/component: server
  ports:
    - { name: http, port: 7420 }
---
apiVersion: v1
kind: Service
metadata:
  name: deskside-ready
spec:
  selector:
    app.kubernetes.io/name: deskside
    app.kubernetes.io/component: server
  ports:
    - { name: http, port: 7420 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: deskside
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: deskside
      app.kubernetes.io/component: server
---
# Only replicas may reach the port on which they talk to each other.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: deskside
spec:
  podSelector: &servers
    matchLabels:
      app.kubernetes.io/name: deskside
      app.kubernetes.io/component: server
  policyTypes: [Ingress]
  ingress:
    - ports:
        - { port: 7420, protocol: TCP }
        - { port: 7421, protocol: TCP }
        - { port: 7421, protocol: UDP }
    - from:
        - podSelector: *servers
      ports:
        - { port: 7422, protocol: TCP }
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: deskside
spec:
  tls:
    - hosts: [desk.example.com]
      secretName: deskside-tls
  rules:
    - host: desk.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: deskside-ready
                port:
                  name: http

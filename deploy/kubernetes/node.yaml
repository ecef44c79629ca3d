# One node. A code enrols one node, so copy this file, with another name, for each.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: deskside-node
spec:
  serviceName: deskside-node
  replicas: 1
  selector:
    matchLabels: &node
      app.kubernetes.io/name: deskside
      app.kubernetes.io/component: node
      app.kubernetes.io/instance: deskside-node
  template:
    metadata:
      labels: *node
    spec:
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        # The default profile forbids the user namespaces that Chromium's sandbox is made of.
        seccompProfile:
          type: Unconfined
      initContainers:
        - name: enrol
          image: &image registry.example.com/deskside-node:0.1.0
          command:
            - sh
            - -c
            - test -f "$DESKSIDE_DATA/node.json" || deskside node enrol "$URL" "$CODE"
          envFrom:
            - secretRef:
                name: deskside-node
          securityContext: &unprivileged
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: data, mountPath: /data }
      containers:
        - name: node
          image: *image
          args: [node, start, --attend]
          env:
            - { name: DESKSIDE_LOG_FORMAT, value: json }
          resources:
            requests: { cpu: "1", memory: 2Gi }
            limits: { memory: 8Gi }
          securityContext: *unprivileged
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: shared-memory, mountPath: /dev/shm }
      volumes:
        - name: shared-memory
          emptyDir: { medium: Memory, sizeLimit: 1Gi }
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 20Gi }
---
# Agents reach the cluster's DNS and public addresses, but no private network and no cloud's
# metadata service. If your server has a private address, allow it here.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: deskside-node
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: deskside
      app.kubernetes.io/component: node
  policyTypes: [Ingress, Egress]
  egress:
    - to:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: kube-system
      ports:
        - { port: 53, protocol: UDP }
        - { port: 53, protocol: TCP }
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]

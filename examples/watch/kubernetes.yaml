# The watch in Kubernetes. Set the image and Prometheus's address, apply this, and then:
#   kubectl -n lightloom create secret generic lightloom-watch --from-literal=token=...
#   kubectl -n lightloom port-forward deployment/lightloom-watch 8470
apiVersion: v1
kind: Namespace
metadata: {name: lightloom}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: lightloom-watch, namespace: lightloom}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: lightloom-watch}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, patch]}
  - {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: lightloom-watch}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: lightloom-watch}
subjects:
  - {kind: ServiceAccount, name: lightloom-watch, namespace: lightloom}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: lightloom-watch, namespace: lightloom}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: lightloom-watch, namespace: lightloom}
spec:
  # One server owns a store.
  replicas: 1
  strategy: {type: Recreate}
  selector: {matchLabels: {app: lightloom-watch}}
  template:
    metadata: {labels: {app: lightloom-watch}}
    spec:
      serviceAccountName: lightloom-watch
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: watch
          # Your own image, with Lightloom's `server` extra installed.
          image: registry.example.com/lightloom
          # It listens on loopback. For Alertmanager, add --host, server.cert_file and a Service.
          command: [lightloom, watch, run]
          args: [--in-cluster, --act, "--prometheus=http://prometheus.monitoring:9090", --db=/data/watch.db]
          env:
            - name: LIGHTLOOM_TOKEN
              valueFrom: {secretKeyRef: {name: lightloom-watch, key: token}}
          resources: {requests: {cpu: 250m, memory: 512Mi}, limits: {memory: 1Gi}}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts: [{name: data, mountPath: /data}]
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: lightloom-watch}

apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: dfe-api}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 10Gi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: dfe-api}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector: {matchLabels: {app.kubernetes.io/component: api}}
  template:
    metadata: {labels: {app.kubernetes.io/component: api}}
    spec:
      serviceAccountName: dfe-api
      containers:
        - name: dfe
          args: [serve, --role, api]
          env: [{name: DFE_ENGINE_INGEST_BEARER_SECRET, value: dfe-ingest-tokens}]
          ports: [{name: api, containerPort: 8000}]
          readinessProbe: {httpGet: {path: /readyz, port: api}}
      volumes: [{name: data, persistentVolumeClaim: {claimName: dfe-api}}]
---
apiVersion: v1
kind: Service
metadata: {name: dfe-api}
spec:
  selector: {app.kubernetes.io/component: api}
  ports: [{name: api, port: 8000}]

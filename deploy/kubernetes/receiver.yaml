apiVersion: apps/v1
kind: Deployment
metadata: {name: dfe-receiver}
spec:
  replicas: 2
  selector: {matchLabels: {app.kubernetes.io/component: receiver}}
  template:
    metadata: {labels: {app.kubernetes.io/component: receiver}}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: dfe
          args: [serve, --role, receiver]
          env:
            - {name: DFE_ENGINE_SECRETS_DIR, value: /etc/dfe/ingest-tokens}
          ports: [{name: http, containerPort: 8080}]
          readinessProbe: {httpGet: {path: /readyz, port: http}}
          livenessProbe: {httpGet: {path: /livez, port: http}, initialDelaySeconds: 20, timeoutSeconds: 10}
          volumeMounts: [{name: ingest-tokens, mountPath: /etc/dfe/ingest-tokens, readOnly: true}]
      volumes:
        - {name: data, emptyDir: {}}
        - {name: ingest-tokens, secret: {secretName: dfe-ingest-tokens}}
---
apiVersion: v1
kind: Service
metadata: {name: dfe-receiver}
spec:
  selector: {app.kubernetes.io/component: receiver}
  ports: [{name: http, port: 8080}]

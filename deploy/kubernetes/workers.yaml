apiVersion: apps/v1
kind: Deployment
metadata: {name: dfe-transform}
spec:
  replicas: 2
  selector: {matchLabels: {app.kubernetes.io/component: transform}}
  template:
    metadata: {labels: {app.kubernetes.io/component: transform}}
    spec:
      automountServiceAccountToken: false
      containers: [{name: dfe, args: [serve, --role, transform]}]
      volumes: [{name: data, emptyDir: {}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: dfe-loader}
spec:
  replicas: 2
  selector: {matchLabels: {app.kubernetes.io/component: loader}}
  template:
    metadata: {labels: {app.kubernetes.io/component: loader}}
    spec:
      automountServiceAccountToken: false
      containers: [{name: dfe, args: [serve, --role, loader]}]
      volumes: [{name: data, emptyDir: {}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: dfe-archiver}
spec:
  replicas: 1
  selector: {matchLabels: {app.kubernetes.io/component: archiver}}
  template:
    metadata: {labels: {app.kubernetes.io/component: archiver}}
    spec:
      automountServiceAccountToken: false
      containers: [{name: dfe, args: [serve, --role, archiver]}]
      volumes: [{name: data, emptyDir: {}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: dfe-fetcher}
spec:
  replicas: 1
  selector: {matchLabels: {app.kubernetes.io/component: fetcher}}
  template:
    metadata: {labels: {app.kubernetes.io/component: fetcher}}
    spec:
      automountServiceAccountToken: false
      containers: [{name: dfe, args: [serve, --role, fetcher]}]
      volumes: [{name: data, emptyDir: {}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: dfe-hunts}
spec:
  replicas: 1
  selector: {matchLabels: {app.kubernetes.io/component: hunts}}
  template:
    metadata: {labels: {app.kubernetes.io/component: hunts}}
    spec:
      automountServiceAccountToken: false
      containers: [{name: dfe, args: [serve, --role, hunts]}]
      volumes: [{name: data, emptyDir: {}}]

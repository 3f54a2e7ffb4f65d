# The API keeps each listener's tokens in this Secret, one key a listener, and may touch no other.
apiVersion: v1
kind: Secret
metadata: {name: dfe-ingest-tokens}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: dfe-api}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: dfe-ingest-tokens}
rules:
  - {apiGroups: [""], resources: [secrets], resourceNames: [dfe-ingest-tokens], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: dfe-ingest-tokens}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: dfe-ingest-tokens}
subjects: [{kind: ServiceAccount, name: dfe-api}]

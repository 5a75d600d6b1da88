# What the playbooks do, and get, list and watch on their children. `soloist render` cannot know either.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: optimization-operator-playbooks
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [abc.xyz.com]
    resources: [optimizations]
    verbs: [delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: optimization-operator-playbooks
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: optimization-operator-playbooks}
subjects:
  - {kind: ServiceAccount, name: optimization-operator, namespace: optimization}

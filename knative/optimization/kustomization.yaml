# rendered.yaml is what this prints at the top of the checkout:
#   soloist render --watches-file examples/optimization/watches.yaml --image optimization-operator:0.1.0 --namespace optimization --no-broker
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - playbook-rights.yaml
  - rendered.yaml

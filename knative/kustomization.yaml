# Both example operators. Install Knative Serving and Eventing, and examples/*/crd.yaml, first.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - memcached
  - optimization

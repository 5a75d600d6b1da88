apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: optimizations.abc.xyz.com
spec:
  group: abc.xyz.com
  scope: Namespaced
  names: {kind: Optimization, plural: optimizations}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [model]
              properties:
                model: {type: string, description: What the Job optimizes.}
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}

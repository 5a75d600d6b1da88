apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: memcacheds.cache.example.com
spec:
  group: cache.example.com
  scope: Namespaced
  names: {kind: Memcached, plural: memcacheds}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                size: {type: integer, minimum: 0, description: How many Pods.}
                memoryMegabytes: {type: integer, minimum: 1, description: The cache of each Pod.}
                image: {type: string}
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}

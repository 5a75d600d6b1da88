size: 1
memory_megabytes: 64
image: docker.io/library/memcached:1.6-alpine

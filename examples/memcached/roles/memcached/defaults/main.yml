size: 1
memory_megabytes: 64
image: memcached:1.6-alpine

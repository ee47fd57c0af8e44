# Two nodes behind nginx, with their stores and monitoring. In this folder:
#   ./make-passwords.sh && docker compose up --detach --build
name: matinee

# The nodes and the commands share one image, so that `up --build` renews it for all of them.
x-matinee: &matinee
  image: matinee:local
  pull_policy: never
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  ulimits:
    nofile: 65536
  depends_on: [postgres, redis]
  volumes:
    - data:/data
    - ${FILMS:-./films}:/Films:ro
  environment:
    MATINEE_DATABASE_URL: postgresql://matinee:${POSTGRES_PASSWORD:?run ./make-passwords.sh}@postgres/matinee
    MATINEE_REDIS_URL: redis://:${REDIS_PASSWORD:?run ./make-passwords.sh}@redis
    MATINEE_PUBLIC_URL: ${PUBLIC_URL:-}
    MATINEE_TRUSTED_PROXIES: ${TRUSTED_PROXIES:-172.29.84.10}
    MATINEE_DATABASE_WAIT: "120"
    MATINEE_MEDIA: /Films
    MATINEE_UPLOAD_DIR: /data/uploads
    MATINEE_TURN_URL: ${TURN_ADDRESS:+stun:${TURN_ADDRESS},turn:${TURN_ADDRESS},turn:${TURN_ADDRESS}?transport=tcp}
    MATINEE_TURN_SECRET: ${TURN_PASSWORD:?run ./make-passwords.sh}

x-node: &node
  <<: *matinee
  restart: unless-stopped
  stop_grace_period: 30s

services:
  # nginx looks up the nodes only once, and they trust it by its address, so all three are fixed.
  node1:
    <<: *node
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    networks:
      default:
        ipv4_address: 172.29.84.11

  node2:
    <<: *node
    networks:
      default:
        ipv4_address: 172.29.84.12

  nginx:
    image: nginx:1.28-alpine
    restart: unless-stopped
    depends_on: [node1, node2]
    ports: ["${LISTEN:-127.0.0.1:8080}:8080"]
    ulimits:
      nofile: 65536
    volumes:
      - ./nginx/nginx.conf:/etc/nginx/nginx.conf:ro
      - ./nginx/matinee-proxy.conf:/etc/nginx/matinee-proxy.conf:ro
    networks:
      default:
        ipv4_address: 172.29.84.10

  # For one command at a time: docker compose run --rm matinee doctor
  matinee:
    <<: *matinee
    profiles: [commands]
    command: [doctor]

  postgres:
    image: postgres:15-bookworm
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: matinee
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run ./make-passwords.sh}
    volumes: ["postgres:/var/lib/postgresql/data"]

  # All that it holds is rebuilt from PostgreSQL, so it saves nothing and may evict anything.
  redis:
    image: redis:7-alpine
    restart: unless-stopped
    command:
      - redis-server
      - --requirepass
      - ${REDIS_PASSWORD:?run ./make-passwords.sh}
      - --save
      - ""
      - --maxmemory
      - 256mb
      - --maxmemory-policy
      - allkeys-lru

  # The relay for voice. It faces the internet, so it runs only if .env has both of these:
  #   COMPOSE_PROFILES=voice
  #   TURN_ADDRESS=this machine's public IPv4 address
  coturn:
    image: coturn/coturn:4.6.3
    profiles: [voice]
    restart: unless-stopped
    # Publishing its thousand ports would take a process for each.
    network_mode: host
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    # The image's program is marked with it, and does not start without.
    cap_add: [NET_BIND_SERVICE]
    entrypoint: [/bin/sh, /start.sh]
    command: []
    environment:
      TURN_ADDRESS: ${TURN_ADDRESS:-}
      TURN_PASSWORD: ${TURN_PASSWORD:?run ./make-passwords.sh}
    volumes:
      - ./coturn.sh:/start.sh:ro
      - ../realtime/runtime/embedded/coturn.conf:/coturn.conf:ro

  prometheus:
    image: prom/prometheus:v2.53.4
    restart: unless-stopped
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:11.6.0
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run ./make-passwords.sh}
    volumes:
      - ./grafana/datasource.yaml:/etc/grafana/provisioning/datasources/matinee.yaml:ro
      - ./grafana/provider.yaml:/etc/grafana/provisioning/dashboards/matinee.yaml:ro
      - ./grafana/dashboard.json:/etc/grafana/dashboards/matinee.json:ro
      - grafana:/var/lib/grafana

networks:
  default:
    ipam:
      config:
        - subnet: 172.29.84.0/24
          ip_range: 172.29.84.128/25
          gateway: 172.29.84.1

volumes:
  data:
  postgres:
  prometheus:
  grafana:

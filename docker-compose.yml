# echo "POSTGRES_PASSWORD=$(openssl rand -hex 24)" >> .env
# docker compose up
name: sluice

services:
  postgres:
    image: postgres:18-alpine
    restart: unless-stopped
    environment:
      POSTGRES_USER: sluice
      POSTGRES_PASSWORD: &password ${POSTGRES_PASSWORD:?put a long random password in .env}
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      # Over TCP, because the server that runs during first set-up answers on the socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=sluice]
      interval: 2s
      timeout: 3s
      retries: 30

  sluice:
    build: .
    restart: unless-stopped
    depends_on:
      postgres:
        condition: service_healthy
    ports:
      - 127.0.0.1:8080:8080
    environment:
      DATABASE_URL: postgres://sluice@postgres/sluice?sslmode=disable
      # Apart from the URL, so that any character may be in it.
      PGPASSWORD: *password
      # These are passed on from .env or the shell, if they are set there.
      OPENAI_API_KEY:
      OPENAI_BASE_URL:
      ANTHROPIC_API_KEY:
      GEMINI_API_KEY:
      SLUICE_ADMIN_TOKEN:
      SLUICE_DEMO:
      SLUICE_PUBLIC_URL:
      SLUICE_SMTP_URL:
      SLUICE_MAIL_FROM:
    healthcheck:
      test: [CMD, /sluice, ready]
      interval: 5s
      timeout: 3s
      start_period: 30s
    # Longer than the drain and the settlement that follows it.
    stop_grace_period: 40s
    read_only: true
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]

volumes:
  postgres:

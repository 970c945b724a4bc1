FROM python:3.11-slim AS build
RUN python -m venv /opt/kappadesk
WORKDIR /source
COPY requirements.txt .
RUN /opt/kappadesk/bin/pip install --no-cache-dir -r requirements.txt
COPY . .
RUN /opt/kappadesk/bin/pip install --no-cache-dir --no-deps .

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home --home-dir /data kappadesk
COPY --from=build /opt/kappadesk /opt/kappadesk
ENV PATH=/opt/kappadesk/bin:$PATH KAPPADESK_HOME=/data PYTHONUNBUFFERED=1
USER 10001
WORKDIR /data
EXPOSE 8000
CMD ["kappadesk", "serve", "--host", "0.0.0.0", "--port", "8000"]

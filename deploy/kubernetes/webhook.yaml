# The webhook. It needs the settings in worker.yaml, and the flarewatch-webhook Secret
# (docs/deployment.md), which holds its endpoints. It listens on no port.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: flarewatch-webhook
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: flarewatch-webhook}
  template:
    metadata:
      labels: {app.kubernetes.io/name: flarewatch-webhook}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, runAsUser: 10001, seccompProfile: {type: RuntimeDefault}}
      volumes:
        - {name: webhook, secret: {secretName: flarewatch-webhook}}
        - {name: scratch, emptyDir: {}}
      containers:
        - name: webhook
          image: flarewatch:0.1.0
          args: [webhook]
          env:
            - {name: FLAREWATCH_CONFIG, value: /etc/flarewatch/webhook.toml}
          envFrom: [configMapRef: {name: flarewatch}, secretRef: {name: flarewatch-credentials}]
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: webhook, mountPath: /etc/flarewatch, readOnly: true}
            - {name: scratch, mountPath: /tmp}

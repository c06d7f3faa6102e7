apiVersion: v1
kind: Secret
metadata:
  name: greeting
stringData:
  text: "{{ .Values.greeting }}"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: greeter
spec:
  selector:
    matchLabels: { app: greeter }
  template:
    metadata:
      labels: { app: greeter }
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: greeter
          image: docker.io/library/busybox:1.37
          command: [sh, -c, "sleep 5; touch /tmp/ready; sleep inf"]
          readinessProbe:
            exec: { command: [cat, /tmp/ready] }
            periodSeconds: 1

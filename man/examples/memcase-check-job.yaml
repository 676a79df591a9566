# A check in 16 shards as a Kubernetes Indexed Job, and its merge.
# NOT RUN: this file has not been tried on a cluster.
#
# It needs an image of your own with memcase on its PATH; a ReadWriteMany claim, memcase-shared,
# that holds backups/ and poison.list; and a secret, memcase-key, with an Ed25519 key as `key`.
#
#   kubectl apply -f memcase-check-job.yaml
#   kubectl wait --for=condition=complete --timeout=6h job/memcase-shards
#   kubectl patch job/memcase-merge -p '{"spec":{"suspend":false}}'
#   kubectl logs -f job/memcase-merge
apiVersion: batch/v1
kind: Job
metadata:
  name: memcase-shards
spec:
  completionMode: Indexed
  completions: 16
  parallelism: 4
  backoffLimit: 16
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: shard
          image: registry.example/memcase
          workingDir: /shared
          # Kubernetes counts from 0 and memcase from 1. It turns $$ into $.
          command:
            - sh
            - -c
            - >-
              exec memcase check backups --list poison.list
              --shard "$$((JOB_COMPLETION_INDEX + 1))/16" --parts parts
          volumeMounts:
            - {name: shared, mountPath: /shared}
      volumes:
        - name: shared
          persistentVolumeClaim: {claimName: memcase-shared}
---
# This job fails unless every backup is clean: its exit status is that of the check.
apiVersion: batch/v1
kind: Job
metadata:
  name: memcase-merge
spec:
  suspend: true
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: merge
          image: registry.example/memcase
          workingDir: /shared
          command: [memcase, check, backups, --list, poison.list, --merge, parts,
                    --receipt, checked.txt, --key, /keys/key]
          volumeMounts:
            - {name: shared, mountPath: /shared}
            - {name: key, mountPath: /keys, readOnly: true}
      volumes:
        - name: shared
          persistentVolumeClaim: {claimName: memcase-shared}
        - name: key
          secret: {secretName: memcase-key, defaultMode: 0400}

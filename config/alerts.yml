# Prometheus alert rules. The daemon judges each condition, for these rules and its webhook alike;
# docs/operating/monitoring.md gives the thresholds. `max by (job)` makes one alert of any number of replicas,
# so give each installation a job of its own, with a name that starts with "fairplay".
groups:
  - name: fairplay
    rules:
      - alert: FairplaySeedLate
        expr: max by (job) (fairplay_alert{alert="seed_late"}) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Today has no seed yet, so nobody can play. `fairplay status` says why.

      - alert: FairplaySealOverdue
        expr: max by (job) (fairplay_alert{alert="seal_overdue"}) == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: A day is over and not sealed. `fairplay status` says why.

      - alert: FairplayDayHeld
        expr: max by (job) (fairplay_alert{alert="day_held"}) == 1
        labels: {severity: critical}
        annotations:
          summary: A day is held until a person acts. `fairplay status` says how.

      - alert: FairplayLowBalance
        expr: max by (job) (fairplay_alert{alert="low_balance"}) == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The sealer is running out of STX. `fairplay keys` shows its address.

      - alert: FairplayAnchorOrphaned
        expr: max by (job) (fairplay_alert{alert="anchor_orphaned"}) == 1
        labels: {severity: warning}
        annotations:
          summary: A day's block has left Bitcoin's best chain. Its seed stays; tell your players.

      - alert: FairplayOneSourceLeft
        expr: max by (job) (fairplay_alert{alert="one_source_left"}) == 1
        labels: {severity: warning}
        annotations:
          summary: No Bitcoin source is spare. `fairplay doctor` names those that fail.

      - alert: FairplayEngineDown
        expr: max by (job) (fairplay_alert{alert="engine_down"}) == 1
        labels: {severity: critical}
        annotations:
          summary: The replay engine fails, so runs are turned away. The daemon's log says how.

      - alert: FairplayReceiptKeyRetired
        expr: max by (job) (fairplay_alert{alert="receipt_key_retired"}) == 1
        labels: {severity: critical}
        annotations:
          summary: The contract has a newer receipt key than the daemon. `fairplay keys` shows both.

      - alert: FairplayTermsDiffer
        expr: max by (job) (fairplay_alert{alert="terms_differ"}) == 1
        labels: {severity: warning}
        annotations:
          summary: The settings do not go with the terms on chain. `fairplay status` says how.

      # A daemon that is gone raises none of the above.
      - alert: FairplayDown
        expr: up{job=~"fairplay.*"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The daemon does not answer.

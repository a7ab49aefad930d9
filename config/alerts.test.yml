# promtool test rules config/alerts.test.yml
rule_files: [alerts.yml]

tests:
  - name: each condition raises its own alert, once for all replicas, and only while it lasts
    interval: 1m
    input_series:
      - series: fairplay_alert{job="fairplay", instance="a", alert="seed_late"}
        values: 0x9 1x4 0x60
      - series: fairplay_alert{job="fairplay", instance="b", alert="seed_late"}
        values: 0x9 1x4 0x60
      - series: fairplay_alert{job="fairplay", instance="a", alert="seal_overdue"}
        values: 0x19 1x4 0x50
      - series: fairplay_alert{job="fairplay", instance="a", alert="day_held"}
        values: 0x29 1x4 0x40
      - series: fairplay_alert{job="fairplay", instance="a", alert="low_balance"}
        values: 0x39 1x4 0x30
      - series: fairplay_alert{job="fairplay", instance="a", alert="anchor_orphaned"}
        values: 0x49 1x4 0x20
      - series: fairplay_alert{job="fairplay", instance="a", alert="one_source_left"}
        values: 0x59 1x4 0x10
      - series: fairplay_alert{job="fairplay", instance="b", alert="engine_down"}
        values: 0x4 1x2 0x68
      - series: fairplay_alert{job="fairplay", instance="a", alert="receipt_key_retired"}
        values: 0x69 1x4 0x2
      - series: fairplay_alert{job="fairplay", instance="a", alert="terms_differ"}
        values: 0x14 1x2 0x58
      # A replica that does not lead knows nothing of the sources.
      - series: fairplay_alert{job="fairplay", instance="b", alert="one_source_left"}
        values: 0x76
    alert_rule_test:
      - {eval_time: 9m, alertname: FairplaySeedLate}
      - eval_time: 13m
        alertname: FairplaySeedLate
        exp_alerts:
          - exp_labels: {job: fairplay, severity: critical}
            exp_annotations:
              summary: Today has no seed yet, so nobody can play. `fairplay status` says why.
      - {eval_time: 15m, alertname: FairplaySeedLate}
      - {eval_time: 19m, alertname: FairplaySealOverdue}
      - eval_time: 23m
        alertname: FairplaySealOverdue
        exp_alerts:
          - exp_labels: {job: fairplay, severity: warning}
            exp_annotations:
              summary: A day is over and not sealed. `fairplay status` says why.
      - {eval_time: 25m, alertname: FairplaySealOverdue}
      - {eval_time: 29m, alertname: FairplayDayHeld}
      - eval_time: 33m
        alertname: FairplayDayHeld
        exp_alerts:
          - exp_labels: {job: fairplay, severity: critical}
            exp_annotations:
              summary: A day is held until a person acts. `fairplay status` says how.
      - {eval_time: 35m, alertname: FairplayDayHeld}
      - {eval_time: 39m, alertname: FairplayLowBalance}
      - eval_time: 43m
        alertname: FairplayLowBalance
        exp_alerts:
          - exp_labels: {job: fairplay, severity: warning}
            exp_annotations:
              summary: The sealer is running out of STX. `fairplay keys` shows its address.
      - {eval_time: 45m, alertname: FairplayLowBalance}
      - {eval_time: 49m, alertname: FairplayAnchorOrphaned}
      - eval_time: 53m
        alertname: FairplayAnchorOrphaned
        exp_alerts:
          - exp_labels: {job: fairplay, severity: warning}
            exp_annotations:
              summary: A day's block has left Bitcoin's best chain. Its seed stays; tell your players.
      - {eval_time: 55m, alertname: FairplayAnchorOrphaned}
      - {eval_time: 59m, alertname: FairplayOneSourceLeft}
      - eval_time: 63m
        alertname: FairplayOneSourceLeft
        exp_alerts:
          - exp_labels: {job: fairplay, severity: warning}
            exp_annotations:
              summary: No Bitcoin source is spare. `fairplay doctor` names those that fail.
      - {eval_time: 65m, alertname: FairplayOneSourceLeft}
      - {eval_time: 4m, alertname: FairplayEngineDown}
      - eval_time: 6m
        alertname: FairplayEngineDown
        exp_alerts:
          - exp_labels: {job: fairplay, severity: critical}
            exp_annotations:
              summary: The replay engine fails, so runs are turned away. The daemon's log says how.
      - {eval_time: 8m, alertname: FairplayEngineDown}
      - {eval_time: 69m, alertname: FairplayReceiptKeyRetired}
      - eval_time: 73m
        alertname: FairplayReceiptKeyRetired
        exp_alerts:
          - exp_labels: {job: fairplay, severity: critical}
            exp_annotations:
              summary: The contract has a newer receipt key than the daemon. `fairplay keys` shows both.
      - {eval_time: 75m, alertname: FairplayReceiptKeyRetired}
      - {eval_time: 14m, alertname: FairplayTermsDiffer}
      - eval_time: 16m
        alertname: FairplayTermsDiffer
        exp_alerts:
          - exp_labels: {job: fairplay, severity: warning}
            exp_annotations:
              summary: The settings do not go with the terms on chain. `fairplay status` says how.
      - {eval_time: 18m, alertname: FairplayTermsDiffer}

  - name: a restart is no alert, but a daemon that stays away is
    interval: 1m
    input_series:
      - series: up{job="fairplay-mainnet", instance="a"}
        values: 1 0 1 0 0 0
      - series: up{job="another", instance="b"}
        values: 0x5
    alert_rule_test:
      - {eval_time: 1m, alertname: FairplayDown}
      - eval_time: 5m
        alertname: FairplayDown
        exp_alerts:
          - exp_labels: {job: fairplay-mainnet, instance: a, severity: critical}
            exp_annotations:
              summary: The daemon does not answer.

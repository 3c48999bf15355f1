# An entry of automations.yaml, made from the unlock blueprint of 0.2 with every input filled in.
- id: "1793620000000"
  alias: Front door
  description: ""
  use_blueprint:
    path: doorface/unlock.yaml
    input:
      door: porch
      secret: 0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
      lock: lock.front
      allowed:
        - person.carl
        - person.olga
      folders:
        person.olga: Olga Ö
      window_s: 300
      min_away_s: 1

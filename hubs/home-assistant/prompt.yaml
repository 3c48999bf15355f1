blueprint:
  name: "doorface: ask for a head turn"
  description: >-
    Runs your actions when a recognised resident has not yet turned their head enough to be authenticated.
    Nobody is asked whom a turn would not help, such as a guest outside their hours.
  domain: automation
  homeassistant:
    min_version: 2024.11.0
  input:
    awaiting_turn:
      name: The door's "Awaiting head turn"
      selector:
        entity:
          filter: { integration: mqtt, domain: binary_sensor }
    prompt:
      name: Prompt
      description: >-
        Blink a light, or have a speaker say "Please look left and right".
        The names of those who are waiting are in the list `{{ people }}`. A photo can cause a prompt, so never unlock here.
      selector:
        action:
    delay_s:
      name: Wait before asking
      description: Many people turn enough as they walk up.
      default: 2
      selector:
        number: { min: 0, max: 30, step: 0.5, unit_of_measurement: s, mode: box }
    repeat_s:
      name: Shortest time between prompts
      default: 10
      selector:
        number: { min: 1, max: 300, unit_of_measurement: s, mode: box }

mode: single
max_exceeded: silent

variables:
  awaiting_turn: !input awaiting_turn

# Not from `unavailable`: a door that reconnects first shows its old status.
triggers:
  - trigger: state
    entity_id: !input awaiting_turn
    from: "off"
    to: "on"
    for:
      seconds: !input delay_s

actions:
  - repeat:
      # A photo left at the door would otherwise be asked for ever.
      while: "{{ is_state(awaiting_turn, 'on') and repeat.index <= 3 }}"
      sequence:
        - variables:
            people: "{{ state_attr(awaiting_turn, 'people') }}"
        - sequence: !input prompt
        - delay:
            seconds: !input repeat_s

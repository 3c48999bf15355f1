blueprint:
  name: "doorface: light the porch"
  description: Switches a light on when the door sees motion in the dark, so that it can read a face.
  domain: automation
  homeassistant:
    min_version: 2024.11.0
  input:
    motion:
      name: The door's "Motion"
      selector:
        entity:
          filter: { integration: mqtt, domain: binary_sensor, device_class: motion }
    too_dark:
      name: The door's "Too dark"
      selector:
        entity:
          filter: { integration: mqtt, domain: binary_sensor }
    light:
      name: Light
      selector:
        entity:
          filter: { domain: [light, switch] }
    hold_s:
      name: Stay on after the last motion
      default: 60
      selector:
        number: { min: 1, max: 3600, unit_of_measurement: s, mode: box }
    settle_s:
      name: Ignore motion after switching off
      description: To the camera, a light that goes out is motion in the dark.
      default: 10
      selector:
        number: { min: 1, max: 60, unit_of_measurement: s, mode: box }

mode: single
max_exceeded: silent

variables:
  motion: !input motion
  too_dark: !input too_dark
  light: !input light

triggers:
  - trigger: state
    entity_id: !input motion
    to: "on"
  - trigger: state
    entity_id: !input too_dark
    to: "on"

actions:
  # One status can change both sensors, and they are updated in no fixed order.
  - delay:
      milliseconds: 100
  - repeat:
      # A light that someone else switched on is theirs to switch off.
      while: "{{ is_state(motion, 'on') and is_state(too_dark, 'on') and not is_state(light, 'on') }}"
      sequence:
        - action: homeassistant.turn_on
          target:
            entity_id: !input light
        - repeat:
            sequence:
              - wait_template: "{{ not is_state(motion, 'on') }}"
              - wait_template: "{{ is_state(motion, 'on') }}"
                timeout:
                  seconds: !input hold_s
            until: "{{ not is_state(motion, 'on') }}"
        - action: homeassistant.turn_off
          target:
            entity_id: !input light
        - delay:
            seconds: !input settle_s

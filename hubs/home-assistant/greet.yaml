blueprint:
  name: "doorface: greet"
  description: Runs your actions when the door recognises a resident whom it has not seen for a while, within their hours.
  domain: automation
  homeassistant:
    min_version: 2024.11.0
  input:
    door:
      name: Door
      description: Its `device_id`, which is also the device's name.
      selector:
        text:
    greeting:
      name: Greeting
      description: "The resident's name is `{{ person }}`. A photo can cause a greeting, so never unlock here."
      selector:
        action:
    cooldown_min:
      name: Cooldown
      description: A person is greeted only if the door has not recognised that person for this long.
      default: 10
      selector:
        number: { min: 0, max: 1440, unit_of_measurement: min, mode: box }

mode: queued
max: 10

trigger_variables:
  door: !input door

variables:
  cooldown_min: !input cooldown_min
  person: "{{ trigger.payload_json.person }}"

triggers:
  - trigger: mqtt
    topic: "doorface/{{ door }}/event"
    value_template: "{{ value_json.event_type }}"
    payload: recognized

conditions:
  - alias: They may still be there
    condition: template
    value_template: "{{ (now().timestamp() - as_timestamp(trigger.payload_json.time, 0)) | abs < 30 }}"
  - alias: They are within their dates and hours
    condition: template
    value_template: "{{ trigger.payload_json.get('allowed', true) }}"
  - alias: Their own cooldown is over
    condition: template
    value_template: >-
      {% set since_s = trigger.payload_json.get('since_last_s') %}
      {{ since_s is none or since_s >= cooldown_min * 60 }}

actions: !input greeting

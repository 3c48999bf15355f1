blueprint:
  name: "doorface: unlock"
  description: >-
    Unlocks once, when a person's phone has just come home and the door then authenticates that same person.
    Someone who is already home unlocks nothing.
    The broker must enforce doorface's ACL, or any of its clients can forge the face: run `doorface check`.
  domain: automation
  homeassistant:
    min_version: 2024.11.0
  input:
    door:
      name: Door
      description: Its `device_id`, which is also the device's name.
      selector:
        text:
    lock:
      name: Lock
      selector:
        entity:
          filter: { domain: lock }
    allowed:
      name: Allowed people
      description: Each must be tracked by a phone of their own, and have the same name as their doorface folder.
      default: []
      selector:
        entity:
          multiple: true
          filter: { domain: person }
    folders:
      name: Folders with another name
      description: "One line for each, such as `person.ann_smith: ann`."
      default: {}
      selector:
        object:
    window_s:
      name: Time to reach the door
      default: 300
      selector:
        number: { min: 1, max: 900, unit_of_measurement: s, mode: box }
    min_away_s:
      name: Shortest absence that counts
      description: A phone that drops off the network for a moment has not come home.
      default: 300
      selector:
        number: { min: 1, max: 3600, unit_of_measurement: s, mode: box }

mode: parallel
max: 50

variables:
  door: !input door
  folders: !input folders
  window_s: !input window_s
  min_away_s: !input min_away_s

# The arrival starts the run. A person's `last_changed` would not do: a restart of the hub renews it.
triggers:
  - trigger: state
    entity_id: !input allowed
    not_from: [home, unknown, unavailable]
    to: home

conditions:
  - alias: A real absence, seen by something other than doorface
    condition: template
    value_template: >-
      {% set tracker = trigger.to_state.attributes.get('source') %}
      {{ trigger.from_state is not none
         and trigger.to_state.domain == 'person'
         and (trigger.to_state.last_changed - trigger.from_state.last_changed).total_seconds() >= min_away_s
         and not (tracker and device_attr(tracker, 'manufacturer') == 'doorface') }}

actions:
  - variables:
      deadline: "{{ trigger.to_state.last_changed.timestamp() + window_s }}"
      expected: "authenticated <{{ (folders or {}).get(trigger.entity_id, trigger.to_state.name) }}>"
  - repeat:
      while: "{{ now().timestamp() < deadline }}"
      sequence:
        # The topic, which the ACL guards. An entity could be redefined by any client that may send discovery.
        - wait_for_trigger:
            - trigger: mqtt
              topic: "doorface/{{ door }}/event"
              value_template: "{{ value_json.event_type }} <{{ value_json.person }}>"
              payload: "{{ expected }}"
          timeout:
            seconds: "{{ [deadline - now().timestamp(), 0.01] | max }}"
        - if: >-
            {{ wait.trigger is not none
               and 0 <= now().timestamp() - as_timestamp(wait.trigger.payload_json.get('time'), 0) < 3
               and now().timestamp() < deadline
               and states[trigger.entity_id].last_changed == trigger.to_state.last_changed }}
          then:
            - action: lock.unlock
              target:
                entity_id: !input lock
            - stop: One arrival unlocks once

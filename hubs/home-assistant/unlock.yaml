blueprint:
  name: "doorface: unlock"
  description: >-
    Unlocks once, when a person's phone has just come home and the door then authenticates that same person.
    Someone who is already home unlocks nothing.
    The event must be signed with the door's secret, so no other client of the broker can forge it.
  domain: automation
  homeassistant:
    min_version: 2025.4.0
  input:
    door:
      name: Door
      description: Its `device_id`, which is also the device's name.
      selector:
        text:
    secret:
      name: The door's secret
      description: "On the door, run `sudo cat /etc/doorface/event-secret`."
      selector:
        text: { type: password }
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
  secret: !input secret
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
  - if: "{{ secret is not string or secret | trim | length < 32 }}"
    then:
      - stop: The door's secret is missing or cut short
        error: true
  - variables:
      deadline: "{{ trigger.to_state.last_changed.timestamp() + window_s }}"
      expected: "authenticated <{{ (folders or {}).get(trigger.entity_id, trigger.to_state.name) }}>"
  - repeat:
      while: "{{ now().timestamp() < deadline }}"
      sequence:
        # The topic, not the event entity, which any client that may send discovery could redefine.
        - wait_for_trigger:
            - trigger: mqtt
              topic: "doorface/{{ door }}/event"
              value_template: "{{ value_json.event_type }} <{{ value_json.person }}>"
              payload: "{{ expected }}"
          timeout:
            seconds: "{{ [deadline - now().timestamp(), 0.01] | max }}"
        - if:
            - condition: template
              value_template: "{{ wait.trigger is not none }}"
            - alias: This door signed it, as docs/mqtt.md specifies
              condition: template
              value_template: >-
                {% set event = wait.trigger.payload_json %}
                {% set message = [event.get('event_type'), event.get('device'), event.get('person'),
                                  event.get('person_id'), event.get('time')] | map('string') | map('sha256') | join %}
                {% set inner = sha256(sha256('inner' ~ secret | trim) ~ message) %}
                {% set signature = sha256(sha256('outer' ~ secret | trim) ~ inner) %}
                {{ event.get('device') == door | string and event.get('allowed', true) is true
                   and sha256(event.get('signature') | string) == sha256(signature) }}
            - alias: It is fresh
              condition: template
              value_template: "{{ 0 <= now().timestamp() - as_timestamp(wait.trigger.payload_json.time, 0) < 3 }}"
            # An arrival unlocks once, so an event that has been used is older than the next arrival.
            - alias: It is no repeat of an event from before this arrival
              condition: template
              value_template: >-
                {{ as_timestamp(wait.trigger.payload_json.time, 0) > trigger.to_state.last_changed.timestamp() }}
            - alias: The arrival still stands
              condition: template
              value_template: >-
                {{ now().timestamp() < deadline
                   and states[trigger.entity_id].last_changed == trigger.to_state.last_changed }}
          then:
            - action: lock.unlock
              target:
                entity_id: !input lock
            - stop: One arrival unlocks once

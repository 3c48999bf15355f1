blueprint:
  name: "doorface: stranger at the door"
  description: >-
    Sends one notification for each group of strangers.
    With `snapshot = true` in the door's config, it has a picture with a box round the first of them.
  domain: automation
  homeassistant:
    min_version: 2024.11.0
  input:
    door:
      name: Door
      description: Its `device_id`, which is also the device's name.
      selector:
        text:
    notify:
      name: Notify action
      description: Such as `notify.mobile_app_pixel`, or a notify group for several phones.
      selector:
        text:
    message:
      name: Message
      default: A stranger is at the door.
      selector:
        text:
    unreadable_message:
      name: Message for a face that cannot be read
      description: It may be a resident's, in the dark or behind a scarf.
      default: Someone is at the door, but their face cannot be made out.
      selector:
        text:
    picture:
      name: The door's "Stranger" picture
      description: Only needed if you have changed its entity id.
      default: ""
      selector:
        entity:
          filter: { integration: mqtt, domain: image }

mode: queued
max: 10

trigger_variables:
  door: !input door

variables:
  notify: !input notify
  message: !input message
  unreadable_message: !input unreadable_message
  chosen_picture: !input picture
  picture: "{{ chosen_picture or 'image.' ~ (door ~ ' stranger') | slugify }}"

triggers:
  - trigger: mqtt
    topic: "doorface/{{ door }}/event"
    value_template: "{{ value_json.event_type }} starts group: {{ value_json.get('starts_group') }}"
    payload: "unknown starts group: True"

conditions:
  - alias: The event is recent
    condition: template
    value_template: "{{ (now().timestamp() - as_timestamp(trigger.payload_json.time, 0)) | abs < 300 }}"

actions:
  - variables:
      # The door sends the picture just before the event. If it was lost, the entity still shows an earlier visitor.
      has_picture: >-
        {{ 'picture' in trigger.payload_json and now().timestamp() - as_timestamp(states(picture), 0) < 5 }}
  - action: "notify.{{ notify | trim | replace('notify.', '') }}"
    data:
      title: "Door: {{ door }}"
      message: "{{ unreadable_message if trigger.payload_json.reason else message }}"
      # The tag makes a repeated event replace its notification. Android delays one of normal priority.
      data: >-
        {% set visit = trigger.payload_json.get('visit') | string | urlencode %}
        {% set data = {'tag': 'doorface-' ~ door ~ '-' ~ visit, 'group': 'doorface', 'priority': 'high'} %}
        {{ dict(data, image='/api/image_proxy/' ~ picture ~ '?visit=' ~ visit) if has_picture else data }}

blueprint:
  name: "doorface: stranger at the door"
  description: >-
    Sends one notification for each group of strangers, and a tap on it opens that visit in the doorface console.
    With `snapshot = true` in the door's config, it has a picture with a box round the first of them.
    With `sightings = true` too, you can say in the console who it was.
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
    console:
      name: The console's address
      description: >-
        As your phone reaches it, such as `https://doors.example.net:8770`, or a path if it is served within Home Assistant.
        Without it, a tap opens Home Assistant.
      default: ""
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
  console: !input console
  # Found through the door's device, since the entity id may hold the name of an area.
  picture: >-
    {% set found = namespace(picture=chosen_picture) %}
    {% for each in integration_entities('mqtt') | select('match', 'image[.].*_stranger(_[0-9]+)?$')
       if ('mqtt', 'doorface/' ~ door) in (device_attr(each, 'identifiers') or []) %}
      {% set found.picture = found.picture or each %}
    {% endfor %}
    {{ found.picture }}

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
      why_no_picture: >-
        {% if 'picture' not in trigger.payload_json %}
          {{ 'the door had none of this face' if picture and has_value(picture) else "the door's config lacks snapshot = true" }}
        {% elif not picture %}
          choose the door's "Stranger" picture in this automation
        {% elif now().timestamp() - as_timestamp(states(picture), 0) >= 5 %}
          it did not reach Home Assistant; run doorface check on the door
        {% endif %}
  - action: "notify.{{ notify | trim | replace('notify.', '') }}"
    data:
      title: "Door: {{ door }}"
      message: >-
        {{ unreadable_message if trigger.payload_json.reason else message }}
        {{ '(No picture: ' ~ why_no_picture ~ '.)' if why_no_picture }}
      # The tag makes a repeated event replace its notification. Android delays one of normal priority.
      # iOS cannot download a picture whose address has a query. It opens `url`, and Android opens `clickAction`.
      data: >-
        {% set visit = trigger.payload_json.get('visit') | string | regex_replace('[^A-Za-z0-9_-]', '') %}
        {% set data = {'tag': 'doorface-' ~ door ~ '-' ~ visit, 'group': 'doorface', 'priority': 'high'} %}
        {% set data = data if why_no_picture else dict(data, image='/api/image_proxy/' ~ picture) %}
        {% set base = console | trim | regex_replace('/*([?#].*)?$', '') %}
        {% set link = ('' if base.startswith('/') or '://' in base else 'https://') ~ base ~ '/visits/' ~ door ~ '/' ~ visit %}
        {{ dict(data, url=link, clickAction=link) if base else data }}

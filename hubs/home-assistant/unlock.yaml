blueprint:
  name: "doorface: unlock"
  description: >-
    Unlocks when the door authenticates a person, and that same person also has a second factor. A face alone never unlocks.


    Make one automation for each door. Fill in the first three fields, then give each person one or more second factors in the
    sections below. Any one of them is enough, and each unlocks once. Pick a person by their sensor, such as "Anna ID",
    which stays theirs if they are renamed. Dates and hours are set in the doorface console, and hold for every second factor.


    If the lock stays shut, open the lock in Home Assistant: its Activity says why.
  domain: automation
  homeassistant:
    min_version: 2025.10.0
  input:
    door:
      name: Door
      description: Its `device_id`, such as `porch`, which is also the device's name in the MQTT integration.
      selector:
        text:
    secret:
      name: The door's secret
      description: "On the door, run `sudo cat /etc/doorface/event-secret`. It proves that an event comes from the door."
      selector:
        text: { type: password }
    lock:
      name: Lock
      selector:
        entity:
          filter: { domain: lock }
    belongings_section:
      name: A phone, a tag or a code of their own
      icon: mdi:key-chain
      description: >-
        A phone counts when it has just come home. A tag or a code counts shortly before or after the face.
      input:
        belongings:
          name: Whose is which
          description: >-
            Add one line for each phone, tag or code. For a phone, choose the Home Assistant person whom it tracks. For a tag,
            choose the tag, which is listed once it has been scanned; choose a device too if only that reader's or phone's scans
            should count. For a keypad, choose its entity, and give the value that it reports for this person's code, such as a
            user number. Then add phones and keypads to the two lists below.
          default: []
          selector:
            object:
              multiple: true
              label_field: who
              description_field: entity
              fields:
                who:
                  label: Who, such as "Anna ID"
                  required: true
                  selector:
                    entity:
                      filter: { integration: mqtt, domain: sensor, device_class: enum }
                entity:
                  label: Their Home Assistant person, tag, keypad or other entity
                  required: true
                  selector:
                    entity:
                value:
                  label: For a keypad, the value for this person
                  selector:
                    text:
                attribute:
                  label: The attribute that holds that value, if it is in one
                  selector:
                    text:
                reader:
                  label: For a tag, the only reader that counts
                  selector:
                    device:
        allowed:
          name: People whose phone counts
          description: >-
            Each must be tracked by a phone of their own. One who has no line above is matched to a face by name,
            and needs a line after a rename.
          default: []
          selector:
            entity:
              multiple: true
              filter: { domain: person }
        keypads:
          name: Keypads and other entities that count
          description: >-
            Every entity above that is not a person or a tag. An event entity or a button counts each time it fires. Any other
            counts when it changes to the line's value, or to `on` if the line has none, so it must change back in between.
          default: []
          selector:
            entity:
              multiple: true
    ask_section:
      name: Ask someone
      icon: mdi:cellphone-message
      description: >-
        If a person has no other second factor at hand, phones get their name, a picture and an Unlock button.
        The first answer counts. The picture needs `snapshot = true` in the door's config.
      input:
        ask_for:
          name: Ask when these people come
          default: []
          selector:
            entity:
              multiple: true
              filter: { integration: mqtt, domain: sensor, device_class: enum }
        ask_phones:
          name: Phones to ask
          description: >-
            Each needs the Home Assistant app, with notifications allowed. The button needs the phone to be unlocked, except
            before Android 12 or with an Android app older than mid-2026.
          default: []
          selector:
            device:
              multiple: true
              filter: { integration: mobile_app }
    step_out_section:
      name: Stepped out
      icon: mdi:delete-variant
      description: >-
        After the door is opened from inside, one of these people may come back on their face for a few minutes. Nothing tells who
        went out, so this is the weakest second factor. It is off until you choose someone.
      collapsed: true
      input:
        may_step_out:
          name: People who may step out
          description: Someone who has a phone under "Whose is which" counts only if it was at home when the door opened.
          default: []
          selector:
            entity:
              multiple: true
              filter: { integration: mqtt, domain: sensor, device_class: enum }
        contact:
          name: The door's contact
          description: Without one, unlocking the lock by hand counts as stepping out.
          default: []
          selector:
            entity:
              filter: { domain: binary_sensor }
        step_out_s:
          name: Time to come back
          default: 180
          selector:
            number: { min: 1, max: 600, unit_of_measurement: s, mode: box }
        out_of_view_s:
          name: Shortest time out of the camera's view
          description: >-
            Counted from when the door is shut and locked, so that it does not unlock behind someone who turns round to lock it.
          default: 15
          selector:
            number: { min: 1, max: 120, unit_of_measurement: s, mode: box }
    more_section:
      name: Times and names
      icon: mdi:tune
      description: The defaults suit most homes.
      collapsed: true
      input:
        window_s:
          name: Time to reach the door after a phone comes home
          default: 300
          selector:
            number: { min: 1, max: 900, unit_of_measurement: s, mode: box }
        min_away_s:
          name: Shortest absence of a phone that counts
          description: A phone that drops off the network for a moment has not come home.
          default: 300
          selector:
            number: { min: 1, max: 3600, unit_of_measurement: s, mode: box }
        code_s:
          name: Time between the face and a tag or code
          default: 30
          selector:
            number: { min: 1, max: 60, unit_of_measurement: s, mode: box }
        ask_s:
          name: Time to answer
          default: 60
          selector:
            number: { min: 1, max: 120, unit_of_measurement: s, mode: box }
        folders:
          name: Folders with another name
          description: >-
            Only for people who are matched by name: one line for each, such as `person.ann_smith: ann`.
            A line under "Whose is which" takes its place.
          default: {}
          selector:
            object:

# Every trigger starts a run, which decides at once. What must be remembered is a list of notes, since a blueprint has no
# storage. The newest run holds the list, and hands it to the next run in an event. So runs decide one at a time, nothing is
# spent twice, and a restart forgets everything.
#
# A note has `kind`, `who` (a person's key), `at` and `until`. Its kinds:
#   arrival, code, out   a second factor that has not been spent
#   face                 a signed event that is waiting for a tag or code
#   question             an Unlock button that still works
#   signature            an event that has come, and must not count again
#   in_view              when a person came into the camera's view, and when they were last seen
#   entering             the next opening of the door is an entry
#   decided              a visit that was let in or answered, and needs no other question
#   logged               a reason that need not be written again
#
# A person's key is the last 15 characters of their ID sensor's entity id, which hold a hash of their doorface id. The key is
# never read from a state or an attribute, which any client that may send discovery could redefine.
mode: parallel
max: 100

trigger_variables:
  door: !input door

triggers:
  # The topic, not the event entity, for the same reason.
  - id: door
    trigger: mqtt
    topic: "doorface/{{ door }}/event"
  # A person's `last_changed` would not do: a restart of the hub renews it.
  - id: arrival
    trigger: state
    entity_id: !input allowed
    not_from: [home, unknown, unavailable]
    to: home
  - id: tag
    trigger: event
    event_type: tag_scanned
  - id: keypad
    trigger: state
    entity_id: !input keypads
  - id: contact
    trigger: state
    entity_id: !input contact
    from: "off"
    to: "on"
  - id: lock
    trigger: state
    entity_id: !input lock
    from: locked
    to: [unlocking, unlocked, opening, open]
  - id: answer
    trigger: event
    event_type: mobile_app_notification_action

variables:
  secret: !input secret
  lock: !input lock
  belongings: !input belongings
  allowed: !input allowed
  keypads: !input keypads
  ask_for: !input ask_for
  ask_phones: !input ask_phones
  may_step_out: !input may_step_out
  contact: !input contact
  step_out_s: !input step_out_s
  out_of_view_s: !input out_of_view_s
  window_s: !input window_s
  min_away_s: !input min_away_s
  code_s: !input code_s
  ask_s: !input ask_s
  folders: !input folders
  cause: "{{ trigger.get('id') }}"
  event: "{{ trigger.payload_json if trigger.get('payload_json') is mapping else {} }}"
  button_prefix: "DOORFACE_{{ sha256(this.entity_id)[:8] | upper }}_"
  # The lines of "Whose is which" that this trigger fits.
  lines: >-
    {% set found = namespace(lines=[]) %}
    {% for line in belongings %}
      {% if cause == 'arrival' %}
        {% set fits = line.entity == trigger.entity_id %}
      {% elif cause == 'tag' and line.entity.startswith('tag.') %}
        {% set scan = trigger.event.data %}
        {% set fits = is_state_attr(line.entity, 'tag_id', scan.get('tag_id'))
                      and (not line.get('reader') or line.reader == scan.get('device_id')) %}
      {% elif cause == 'keypad' and line.entity == trigger.entity_id and trigger.from_state and trigger.to_state %}
        {% set old, new = trigger.from_state, trigger.to_state %}
        {% set value = '' if line.get('value') is none else line.value | string | trim %}
        {% set attribute = (line.get('attribute') or '') | trim or ('event_type' if new.domain == 'event' else '') %}
        {% set was = old.attributes.get(attribute) | string if attribute else old.state %}
        {% set shows = new.attributes.get(attribute) | string if attribute else new.state %}
        {# An entity that comes back after a restart or an outage shows its old value again. #}
        {% if new.domain in ['event', 'button', 'input_button'] %}
          {% set fits = old.state not in [new.state, 'unavailable'] and now().timestamp() - as_timestamp(new.state, 0) < 3
                        and value in ['', shows] %}
        {% else %}
          {% set fits = old.state not in ['unknown', 'unavailable'] and new.domain not in ['person', 'device_tracker']
                        and was != shows and shows == (value or 'on') %}
        {% endif %}
      {% endif %}
      {% set found.lines = found.lines + ([{'who': line.who[-15:], 'entity': line.entity}] if fits is true else []) %}
    {% endfor %}
    {{ found.lines }}

conditions:
  - alias: A second factor is seen by something other than doorface
    condition: template
    value_template: >-
      {% set source = trigger.to_state.attributes.get('source') if cause == 'arrival' else trigger.get('entity_id') %}
      {{ not (source and device_attr(source, 'manufacturer') == 'doorface') }}
  - alias: It concerns this automation
    condition: template
    value_template: >-
      {% if cause == 'door' %}
        {{ event.get('event_type') in ['recognized', 'authenticated', 'left'] and event.get('person') is string
           or event.get('starts_group') is true }}
      {% elif cause == 'arrival' %}
        {{ trigger.from_state is not none and trigger.to_state.domain == 'person'
           and (trigger.to_state.last_changed - trigger.from_state.last_changed).total_seconds() >= min_away_s }}
      {% elif cause in ['contact', 'lock'] %}
        {{ may_step_out | length > 0 and (cause == 'contact' or not contact) }}
      {% elif cause == 'answer' %}
        {{ (trigger.event.data.get('action') | string).startswith(button_prefix) }}
      {% else %}
        {{ lines | length > 0 }}
      {% endif %}

actions:
  - variables:
      # A run is known by when it started.
      this_run: "{{ state_attr(this.entity_id, 'last_triggered') }}"
      notes: []
  - alias: Take the notes from the run before
    if: "{{ this.attributes.current > 0 }}"
    then:
      - wait_for_trigger:
          - trigger: event
            event_type: doorface_notes
            event_data:
              automation: "{{ this.entity_id }}"
              run: "{{ this.attributes.last_triggered }}"
        # If the notes are lost, every event that they listed is by now too old to count again.
        timeout: 3
      - variables:
          notes: "{{ wait.trigger.event.data.notes if wait.trigger else [] }}"
  - variables:
      at: "{{ now().timestamp() }}"
      notes: "{{ notes | selectattr('until', 'gt', at) | list }}"
      is_open: "{{ is_state(lock, ['unlocking', 'unlocked', 'opening', 'open']) and not state_attr(lock, 'assumed_state') }}"
      # Whom this run is about. The name stays in a mapping, since a template's result "007" or "None" would not stay text.
      person: >-
        {% set key = 'id_' ~ sha256(door ~ '/' ~ event.get('person_id'))[:12] %}
        {{ {'who': key, 'name': (event.get('person') | string)[:255], 'visit': (event.get('visit') or event.get('time')) | string}
           if event.get('person') else {} }}
      # What the run decides: the second factor that unlocks, why there is none, and which question to open or close.
      second_factor: ""
      why: ""
      opens_question: ""
      closes_question: ""

  - alias: Note who is in view
    # Forged names must not make the notes grow without end.
    if: "{{ person != {} and may_step_out | length > 0 and (notes | length < 100 or person.who in may_step_out | join) }}"
    then:
      - variables:
          notes: >-
            {% set last = notes | selectattr('kind', 'eq', 'in_view') | selectattr('who', 'eq', person.who) | first | default(none) %}
            {% set has_stayed = last and (last.visit == person.visit or at - last.at < out_of_view_s) %}
            {{ notes | reject('eq', last) | list
               + [dict(person, kind='in_view', at=at, until=at + step_out_s, since=last.since if has_stayed else at)] }}

  - choose:
      - alias: The door has authenticated someone
        conditions: "{{ event.get('event_type') == 'authenticated' and person != {} }}"
        sequence:
          - variables:
              event_at: "{{ as_timestamp(event.get('time'), 0) }}"
              # `ends` is when their dates or hours end. It stays with the face or the question that waits.
              person: "{{ dict(person, ends=event_at + event.get('allowed_for_s') | float(ask_s + code_s)) }}"
              # docs/reference/mqtt.md specifies the signature.
              why: >-
                {% set message = [event.get('event_type'), event.get('device'), event.get('person'),
                                  event.get('person_id'), event.get('time')] | map('string') | map('sha256') | join %}
                {% set inner = sha256(sha256('inner' ~ secret | trim) ~ message) %}
                {% set signature = sha256(sha256('outer' ~ secret | trim) ~ inner) %}
                {% if secret is not string or secret | trim | length < 32 %}
                  the door's secret in this automation is missing or cut short
                {% elif event.get('device') != door | string or sha256(event.get('signature') | string) != sha256(signature) %}
                  the event is not signed with the secret in this automation, so either that is wrong or the event is forged
                {% elif not 0 <= at - event_at < 3 %}
                  the event is dated {{ (at - event_at) | abs | round(1) }} s {{ 'ago' if at > event_at else 'ahead' }}, so either it came late or a clock is wrong
                {% elif event.get('allowed', true) is not true %}
                  they are outside their dates or hours
                {% elif notes | selectattr('kind', 'eq', 'signature') | selectattr('who', 'eq', signature) | list %}
                  the event is a repeat
                {% endif %}
          - condition: template
            value_template: "{{ not why }}"
          - variables:
              notes: >-
                {{ notes + [{'kind': 'signature', 'who': event.signature | string, 'at': at, 'until': at + 4},
                            dict(person, kind='face', at=at, until=event_at + code_s)] }}
              # A phone that is matched by name may belong to whoever had the name before.
              keys: "{{ [person.who] + ([] if event.get('name_reused') else ['name ' ~ event.person]) }}"
              theirs: "{{ notes | selectattr('who', 'in', keys) | list }}"
              kinds: "{{ theirs | map(attribute='kind') | list }}"
              second_factor: >-
                {% set found = namespace(factor='') %}
                {% for note in theirs %}
                  {% if note.kind == 'code' %}
                    {% set found.factor = note.what %}
                  {% elif note.kind == 'arrival' and event_at > note.came
                          and states[note.entity] and states[note.entity].last_changed.timestamp() == note.came %}
                    {% set found.factor = 'their phone came home' %}
                  {% elif note.kind == 'out' and not is_open and (not contact or is_state(contact, 'off')) %}
                    {% set shut_at = expand(lock, contact) | map(attribute='last_changed') | map('as_timestamp') | max %}
                    {% if (theirs | selectattr('kind', 'eq', 'in_view') | first).since >= shut_at + out_of_view_s %}
                      {% set found.factor = found.factor or 'they had just stepped out' %}
                    {% endif %}
                  {% endif %}
                {% endfor %}
                {{ found.factor }}
          - condition: template
            value_template: "{{ not second_factor and not is_open }}"
          - variables:
              notify_actions: >-
                {% set found = namespace(actions=[]) %}
                {% for name in ask_phones | map('device_attr', 'name') | select %}
                  {% set found.actions = found.actions + ['notify.' ~ ('mobile_app_' ~ name) | slugify] %}
                {% endfor %}
                {{ found.actions }}
              is_asked_for: "{{ person.who in ask_for | join }}"
              is_decided: "{{ theirs | selectattr('kind', 'eq', 'decided') | selectattr('visit', 'eq', person.visit) | list | length > 0 }}"
              opens_question: >-
                {{ button_prefix ~ context.id if is_asked_for and notify_actions and not is_decided and 'question' not in kinds else '' }}
              notes: >-
                {{ notes + ([dict(person, kind='question', at=at, until=at + ask_s, id=opens_question)] if opens_question else []) }}
              why: >-
                {% set own = belongings | selectattr('who', 'search', person.who ~ '$') | map(attribute='entity') | list %}
                {% set by_name = namespace(has_phone=false) %}
                {% for each in expand(allowed) if each.entity_id not in belongings | map(attribute='entity')
                                                  and (folders or {}).get(each.entity_id, each.name) | string == event.person %}
                  {% set by_name.has_phone = true %}
                {% endfor %}
                {% set unwatched = own | reject('match', 'tag[.]') | reject('in', [allowed, keypads] | flatten) | join(', ') %}
                {% set reasons = [
                  unwatched and unwatched ~ ' is missing from the list of phones or keypads that count',
                  by_name.has_phone and event.get('name_reused')
                    and 'someone else has had their name, so their phone needs a line under "Whose is which"',
                  (by_name.has_phone and not event.get('name_reused') or own | select('match', 'person[.]') | list)
                    and 'their phone has not just come home from an absence of ' ~ min_away_s | int ~ ' s or more',
                  own | reject('match', 'person[.]') | list and 'no tag or code of theirs has come yet',
                  person.who in may_step_out | join and (
                    'they have not been out of view for ' ~ out_of_view_s | int ~ ' s since the door was shut and locked'
                    if 'out' in kinds else 'they have not just stepped out'),
                  is_asked_for and ('no phone is chosen to be asked' if not notify_actions
                    else 'this visit has had its answer' if is_decided else 'nobody has answered on a phone yet'),
                ] %}
                {{ reasons | select | join('; ') or 'they have no second factor in this automation' }}

      # These events are not signed. They only explain.
      - alias: The door has seen someone, and has not authenticated them
        conditions: "{{ cause == 'door' }}"
        sequence:
          - variables:
              why: >-
                {% set withheld = event.get('withheld') or ('not_allowed' if event.get('allowed') is false else '') %}
                {% set words = {
                  'not_allowed': 'they are outside their dates or hours',
                  'wrong_clock': "the door's clock is wrong, and they have dates or hours",
                  'no_head_turn': 'they did not turn their head',
                  'flat_face': 'the face moved like a photo',
                  'screen_suspected': 'the face seemed to be on a screen or a print',
                  'tampered': 'the camera is covered, or its view has changed',
                  'repeated_failures': 'after failed checks the door asks for a larger turn of the head',
                  'name_unconfirmed': 'the door was not sure of the name',
                  'stale_frames': "the camera's pictures arrive late",
                  'no_liveness_check': "the door's profile never authenticates",
                  'second_camera_failed': 'the second camera gives no pictures in time',
                  'not_in_second_view': 'the second camera did not show them',
                  'views_disagree': 'the two cameras had not seen them move alike',
                } %}
                {% if not person %}
                  the door did not recognise the face {{ '(' ~ (event.reason | string)[:40] | replace('_', ' ') ~ ')' if event.get('reason') }}
                {% elif withheld %}
                  {{ words.get(withheld | string, 'the door withheld authentication (' ~ (withheld | string)[:40] ~ ')') }}
                {% endif %}

      - alias: A phone has come home
        conditions: "{{ cause == 'arrival' }}"
        sequence:
          - repeat:
              for_each: >-
                {{ lines or [{'who': 'name ' ~ (folders or {}).get(trigger.entity_id, trigger.to_state.name), 'entity': trigger.entity_id}] }}
              sequence:
                - variables:
                    notes: >-
                      {% set came = trigger.to_state.last_changed.timestamp() %}
                      {{ notes + [dict(repeat.item, kind='arrival', at=at, until=came + window_s, came=came)] }}

      - alias: A tag was scanned, or a code entered
        conditions: "{{ cause in ['tag', 'keypad'] }}"
        sequence:
          - variables:
              what: "they used {{ state_attr(lines[0].entity, 'friendly_name') or lines[0].entity }}"
          - repeat:
              for_each: "{{ lines }}"
              sequence:
                - variables:
                    notes: "{{ notes + [dict(repeat.item, kind='code', at=at, until=at + code_s, what=what)] }}"
          - variables:
              person: >-
                {{ notes | selectattr('kind', 'eq', 'face') | selectattr('who', 'in', lines | map(attribute='who') | list)
                   | list | last | default({}) }}
              second_factor: "{{ what if person else '' }}"
              why: "{{ '' if person else what ~ ', but the door has not just authenticated the person whose it is' }}"

      - alias: The door was opened
        conditions: "{{ cause in ['contact', 'lock'] }}"
        sequence:
          - variables:
              notes: >-
                {% set by = trigger.to_state.context %}
                {% set is_entry = notes | selectattr('kind', 'eq', 'entering') | list
                                  or notes | selectattr('kind', 'eq', 'in_view') | selectattr('at', 'gt', at - out_of_view_s) | list
                                  or cause == 'lock' and (by.user_id or by.parent_id) %}
                {% set kept = namespace(notes=notes | rejectattr('kind', 'in', ['entering', 'out']) | list) %}
                {% for who in may_step_out if not is_entry %}
                  {% set phones = belongings | selectattr('who', 'eq', who) | map(attribute='entity') | select('match', 'person[.]') %}
                  {% if not phones | reject('is_state', 'home') | list %}
                    {% set kept.notes = kept.notes + [{'kind': 'out', 'who': who[-15:], 'at': at, 'until': at + step_out_s}] %}
                  {% endif %}
                {% endfor %}
                {{ kept.notes }}

      - alias: Someone has answered
        conditions: "{{ cause == 'answer' }}"
        sequence:
          - variables:
              closes_question: "{{ trigger.event.data.action.rpartition('_')[0] }}"
              person: "{{ notes | selectattr('kind', 'eq', 'question') | selectattr('id', 'eq', closes_question) | first | default({}) }}"
              notes: "{{ notes | reject('eq', person) | list + ([dict(person, kind='decided', until=at + ask_s)] if person else []) }}"
              by: >-
                {{ states.person | selectattr('attributes.user_id', 'defined')
                   | selectattr('attributes.user_id', 'eq', trigger.event.context.user_id) | map(attribute='name') | list }}
              second_factor: >-
                {{ by | first | default('someone') ~ ' pressed Unlock' if person and trigger.event.data.action.endswith('_UNLOCK') else '' }}
              why: >-
                {{ by | first | default('someone') ~ ' pressed Keep locked' if person else 'an answer came too late, or after another' }}

  - alias: Spend the face and the second factor, unless something has changed since the face
    if: "{{ second_factor != '' }}"
    then:
      - variables:
          why: >-
            {% set sensor = (belongings | map(attribute='who') | list + ask_for) | select('search', person.who ~ '$') | first | default('') %}
            {% if is_state(lock, 'unavailable') or not expand(lock) %}
              the lock is unavailable
            {% elif cause != 'door' and (not expand(sensor) or is_state(sensor, 'unavailable')) %}
              the door is offline, or no longer admits them
            {% elif cause != 'door' and at >= person.ends %}
              they are outside their dates or hours
            {% elif cause != 'door' %}
              {% for withheld in device_entities(device_id(sensor)) | map('state_attr', 'reasons') | select('mapping')
                 if withheld.get(person.name) in ['not_allowed', 'wrong_clock'] %}
                they are outside their dates or hours
              {% endfor %}
            {% endif %}
          second_factor: "{{ '' if why else second_factor }}"
      - condition: template
        value_template: "{{ not why }}"
      - variables:
          spent: >-
            {{ notes | selectattr('who', 'in', [person.who, 'name ' ~ person.name])
               | selectattr('kind', 'in', ['arrival', 'code', 'out', 'face', 'question']) | list }}
          closes_question: "{{ spent | selectattr('kind', 'eq', 'question') | map(attribute='id') | first | default(closes_question) }}"
          # A tag, a phone or an exit that several people share has a note for each, all with the same time.
          notes: >-
            {% set shared = notes | selectattr('kind', 'in', ['arrival', 'code', 'out'])
                            | selectattr('at', 'in', spent | map(attribute='at') | list) | list %}
            {{ notes | reject('in', spent + shared) | list
               + [dict(person, kind='decided', at=at, until=at + ask_s), {'kind': 'entering', 'who': '', 'at': at, 'until': at + 60}] }}

  - variables:
      entry: >-
        {% if second_factor %} was told to unlock for {{ person.name }}: {{ second_factor }}
        {% elif why and not is_open %} stayed shut{{ ' for ' ~ person.name if person }}: {{ why }}
        {% endif %}
      # A visit's `authenticated` repeats every few seconds.
      logged: "{{ {'kind': 'logged', 'who': sha256(entry ~ person.get('visit')), 'at': at, 'until': at + 60} }}"
      is_news: "{{ second_factor != '' or entry != '' and logged.who not in notes | map(attribute='who') }}"
      notes: "{{ notes + ([logged] if is_news and person and notes | length < 100 else []) }}"

  - parallel:
      - alias: Hold the notes until the next run starts, or they have all expired
        sequence:
          - wait_template: "{{ state_attr(this.entity_id, 'last_triggered') | string != this_run }}"
            timeout: "{{ ((notes | map(attribute='until') | list + [at]) | max - at) | round(3) }}"
          # The next run has started, but may not be listening yet.
          - delay: { milliseconds: 10 }
          - event: doorface_notes
            event_data:
              automation: "{{ this.entity_id }}"
              run: "{{ this_run }}"
              notes: "{{ notes }}"

      - alias: Write the decision in the lock's Activity
        if: "{{ is_news }}"
        then:
          - event: logbook_entry
            event_data: { name: doorface, entity_id: !input lock, message: "{{ entry }}" }

      - alias: Unlock
        if: "{{ second_factor != '' }}"
        then:
          - action: lock.unlock
            target:
              entity_id: !input lock
            continue_on_error: true
          - wait_template: "{{ is_state(lock, ['unlocked', 'opening', 'open']) }}"
            timeout: 15
          - if: "{{ not wait.completed }}"
            then:
              - event: logbook_entry
                event_data:
                  name: doorface
                  entity_id: !input lock
                  message: "was told to unlock for {{ person.name }}, but 15 s later it says {{ states(lock) }}"

      - alias: Tell the run that asked
        if: "{{ closes_question != '' }}"
        then:
          - event: doorface_question_closed
            event_data:
              id: "{{ closes_question }}"

      - alias: Ask, and withdraw the question when it is closed or its time is up
        if: "{{ opens_question != '' }}"
        then:
          - variables:
              picture: >-
                {{ device_entities(device_id(ask_for | select('search', person.who ~ '$') | first) or '')
                   | select('match', 'image[.]') | select('search', '_snapshot(_[0-9]+)?$') | first | default('') }}
          - parallel:
              - wait_for_trigger:
                  - trigger: event
                    event_type: doorface_question_closed
                    event_data:
                      id: "{{ opens_question }}"
                timeout: !input ask_s
              - sequence:
                  # The door sends the picture just after the event. Until it comes, the entity shows an earlier visitor.
                  - wait_template: "{{ not picture or 'picture' not in event or as_timestamp(states(picture), 0) >= event_at }}"
                    timeout: 2
                  - variables:
                      has_picture: "{{ picture != '' and 'picture' in event and wait.completed }}"
                  - repeat:
                      for_each: "{{ notify_actions }}"
                      sequence:
                        - action: "{{ repeat.item }}"
                          continue_on_error: true
                          data:
                            title: "Door: {{ door }}"
                            message: >-
                              {{ person.name }} is at the door. Unlock?
                              {%- if 'picture' not in event %} (No picture: the door's config lacks snapshot = true.)
                              {%- elif not has_picture %} (No picture: it did not reach Home Assistant.)
                              {%- endif %}
                            data: >-
                              {% set data = {
                                'tag': opens_question, 'group': 'doorface', 'timeout': ask_s | int,
                                'priority': 'high', 'ttl': 0, 'push': {'interruption-level': 'time-sensitive'},
                                'actions': [
                                  {'action': opens_question ~ '_UNLOCK', 'title': 'Unlock', 'authenticationRequired': true},
                                  {'action': opens_question ~ '_KEEP', 'title': 'Keep locked'},
                                ],
                              } %}
                              {{ dict(data, image='/api/image_proxy/' ~ picture) if has_picture else data }}
          - repeat:
              for_each: "{{ notify_actions }}"
              sequence:
                - action: "{{ repeat.item }}"
                  continue_on_error: true
                  data:
                    message: clear_notification
                    data: { tag: "{{ opens_question }}", priority: high, ttl: 0 }

"""The copy of a door's config, from which a dead door is replaced."""

from urllib.parse import urlsplit

from doorface.files.text_files import read_toml
from doorface.link.messages import DoorConfig
from doorface.link.this_door import ThisDoor
from doorface.service.installed import InstalledDoor
from doorface.service.picture_settings import PICTURE_KEYS, with_adjustments
from doorface.service.settings import Settings, public_settings


def describe(door: ThisDoor) -> DoorConfig:
    """Describes the config, without the addresses that may hold a password."""
    settings = with_adjustments(door.configured())
    values = read_toml(door.config, "the config") if door.config else {}
    withheld = {}
    for key, source in (("source", settings.source), ("second_source", settings.second_source)):
        if source and source.name != source.location and "://" in source.name:
            withheld[key] = source.name
    if settings.mqtt and urlsplit(values["mqtt"].strip()).password is not None:
        withheld["mqtt"] = f"{settings.mqtt.scheme}://{settings.mqtt}"
    in_force, defaults = public_settings(settings), public_settings(Settings())
    shown = {key: value for key, value in values.items() if key not in withheld and key not in PICTURE_KEYS}
    shown |= {key: in_force[key] for key in PICTURE_KEYS if in_force[key] != defaults[key]}
    in_force["device_id"] = settings.door if door.config else None
    return DoorConfig(shown, in_force, withheld, InstalledDoor.of_folder(door.store.folder).service)

"""MQTT: the connection, the messages, and Home Assistant's discovery."""

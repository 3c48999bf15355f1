"""What a person is asked to do while an enrolment clip is recorded."""

GET_READY = "Stand alone where you would wait at the door, and face the camera."
# Gupta's training videos: turns out of the picture's plane and within it, changes of scale, and expressions.
MOVEMENTS = (
    "Look straight at the camera",
    "Turn your head slowly to the left, and back",
    "Turn slowly to the right, and back",
    "Look slowly up, and back",
    "Look slowly down, and back",
    "Tilt your head to one shoulder, then the other",
    "Take a step back, then come closer",
    "Smile, and say a few words",
)
STEP_S, MAX_STEP_S = 3, 30

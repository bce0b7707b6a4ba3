"""The messages of the detectors and the monitor, each a code and its numbers.

The text is made here and nowhere else. Logic decides by `Code`, never by the text. A code's name
and its numbers' names are keys of the JSON output.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, unique
from typing import Any


@unique
class Code(Enum):
    """Each value is the sentence's template. `Code.X(name=value, ...)` makes a statement."""

    # Alarms on balance.
    PAST_YELLOW = (
        "vibration is {times_healthy:.1f} times the healthy level, past the yellow boundary"
    )
    PAST_RED = "vibration is {times_healthy:.1f} times the healthy level, past the red boundary"
    PAST_ESTIMATED_RED = (
        "vibration is {times_healthy:.1f} times the healthy level, past the red boundary "
        "(an estimate, meaning very strong vibration)"
    )
    OWN_FIGURE = (
        "the autopilot's own vibration figure is {level_ms2:.1f} m/s², {times_healthy:.1f} times "
        "the healthy level{red}"
    )
    VERY_STRONG = ", past the red boundary (an estimate, meaning very strong vibration)"
    ROUGHER = (
        "vibration is {times_before:.1f} times what it was between {from_s:.0f} and {to_s:.0f} s"
    )
    OVER_LIMIT = (
        "vibration of {level_ms2:.1f} m/s² for {lasting_s} s, over {owner} limit of {limit_ms2:g}"
    )
    CLIPPING = (
        "the autopilot's accelerometer clipped {clips:.0f} times within a minute, which misleads "
        "its estimate of height"
    )

    # Alarms on thrust. None gives the fault's size: the suspect does, once.
    SUDDEN_RESIDUAL = "suddenly it {moves} more than its commands explain{caveat}"
    STEADY_RESIDUAL = "steadily it {moves} more than its commands explain{caveat}"
    LIKE_A_GLIDE = "; the log has no throttle, so a commanded glide would look the same"
    NETWORK_RESIDUAL = "the aircraft does not move as its commands should make it"
    NETWORKS_AGREE = (
        "over the flight so far, {motor} has needed more command than when healthy, as with "
        "a damaged propeller"
    )
    NETWORKS_LEAN = (
        "over the flight so far, {motor} has probably needed more command than when healthy"
    )
    PINNED = "{motor} has been at its limit for {lasting_s:.0f} s, with the others at {others:.0%}"

    EXPLAINED = "its commands, or something harmless, explain how it moves"

    # Alarms on the drive.
    STOPPED = "{motor} does not turn, though commanded to {command:.0%}"
    DROPPED_OUT = "the speed of {motor} dropped out, and the autopilot had to make up for it"
    SPEED_SHORT = (
        "{motor} turns {share:.0%} slower than its command should make it, which points to the "
        "motor, its ESC or its wiring"
    )
    RUNS_LIGHT = (
        "{motor} turns {share:.1%} faster than its command should make it{current}, as with a "
        "propeller that is damaged or gone"
    )
    DRAWS_LESS = (
        "{motor} draws {share:.0%} less current than its speed should take, as with a damaged "
        "propeller"
    )
    ON_LESS_CURRENT = ", on {less:.0%} less current"
    RUNS_HEAVY = (
        "{motor} draws {share:.0%} more current than its speed should take, as with a worn "
        "bearing or something that rubs"
    )
    RUNS_HOT = "the ESC of {motor} is at {heat_degc:.0f} °C, {excess_degc:.0f} °C above the others"

    # Crashes.
    TILTED = "control lost: tilted {tilt_deg:.0f}°, {error_deg:.0f}° from the commanded attitude"
    TUMBLING = "control lost: tumbling with a motor at its limit"
    SPINNING = "control lost: spinning at {rate_deg_s:.0f}°/s, uncommanded"
    MOTORS_CUT = "control lost: motors cut in the air, free fall"
    NO_THRUST = "control lost: free fall with the motors commanded to {command:.0%}"
    SINKING = "control lost: sinking at {sink_ms:.1f} m/s with no thrust to spare"
    PACK_COLLAPSED = "the battery collapsed in the air, from {before_v:.1f} to {after_v:.1f} V"
    FLIPPED = "it tipped over under power at take-off, by {tilt_deg:.0f}°"
    BLOW = "impact: {shock_g:.0f} g for a twentieth of a second{descent}"
    FALL_ENDS = "impact: the fall ends abruptly{descent}"
    DESCENT = ", coming down at {sink_ms:.0f} m/s"
    BENCH_TEST = "a test on the bench; nothing is wrong"

    # What led to a crash.
    LANDED_IN_THE_AIR = "the autopilot declared a landing in the air"
    DISARMED_IN_THE_AIR = "it was disarmed in the air"
    KILLED = "the kill switch was used in the air"
    VOLTAGE_FELL = "the battery fell from {before_v:.1f} to {after_v:.1f} V"
    VOLTAGE_FIRST = "the voltage fell before control was lost"
    ALL_TOO_WEAK = "all motors together gave too little thrust"
    MOTOR_UNANSWERED = "{motor} was driven to {command:.0%}, to no effect"
    OVERPOWERED = "motors at their limit could not hold its attitude"
    CHANGED_EARLIER = "it had changed earlier on"
    ESTIMATE_JUMPED = "the estimated attitude moved while the raw sensors felt no such turn"
    OSCILLATED = "an oscillation of {frequency_hz:.1f} Hz in {axis} grew until control was lost"
    REVERSED = "its {axis} went against the control's deflection, as if that were reversed"
    MODE_CHANGED = 'the flight mode changed to "{mode}" {before_s:.1f} s before'
    TIPPED_ONTO_MOTOR = (
        "it sank towards {motor}, which was driven hardest: look for a propeller that is "
        "reversed or missing, or a motor that turns the wrong way"
    )
    TIPPED_AGAINST_MOTORS = (
        "it tipped against its motors: look for reversed propellers or controls, motors in the "
        "wrong order, or a caught leg"
    )
    FLIP_COMMANDED = "a flip or roll was commanded just before"
    FOLLOWED_COMMANDS = "it followed its commands up to the impact"
    REPORTED = 'the autopilot reported "{text}"'
    NO_LEAD_UP = "its last seconds show nothing new"
    AUTOPILOT_EVENT = 'autopilot {kind} "{text}"'

    # Why a detector stands aside.
    NO_SENSOR_PROFILE = "no profile for this sensor"
    DAMAGED_SECTION = "its part of the profile is damaged or newer ({problem}); calibrate again"
    OTHER_AIRCRAFT = (
        "the profile does not describe this aircraft: {how}; if it is the same one, inspect it "
        "and calibrate again"
    )
    MORE_MOTORS = "it has more than the profile's {motors} motors"
    OTHER_HOVER = "it flies on {hover:.0%} of full output, and the profile's on {learnt:.0%}"
    OTHER_RESPONSE = "the same commands make it {turn} {times:.1f} times as quickly"
    OTHER_RATE = "the profile was learnt at {learnt_hz} Hz, and this sensor runs at {rate_hz} Hz"
    TOO_SLOW = (
        "the IMU comes at {rate_hz} Hz, too slow to show rotor vibration "
        "({least_hz} Hz at least){remedy}"
    )
    NO_GYRO = "the profile was learnt with a gyro, and this log has none at that rate"
    FILTERED = "the IMU is filtered more than when the profile was learnt, which hides vibration"
    OTHER_FILTERS = (
        "the IMU's filters are not the profile's ({change}); inspect the propellers, and "
        "calibrate again"
    )
    GYRO_FILTERED = "the gyro is logged after its filters, and the profile's was not; {remedy}"
    UNFILTERED = "the gyro is logged unfiltered, and the profile's was not; calibrate again"
    GYRO_NOT_LOGGED = "the log has no gyro; set blackbox_disable_gyro = OFF"
    LOG_THE_RAW_GYRO = (
        "set debug_mode = GYRO_SCALED, or from Betaflight 4.5 on blackbox_disable_gyrounfilt = OFF"
    )
    NO_OWN_FIGURE = "the log lacks the autopilot's own vibration figure, at least every 2 s"
    OTHER_FIGURE = "the profile was learnt on another autopilot's vibration figure"
    FIGURE_SHOWS_NOTHING = "the autopilot's vibration figure shows no turning rotors"
    FIGURE_TOO_SHORT = "it needs the autopilot's vibration figure for {least_s} s in the air"
    FIGURE_UNEVEN = (
        "the autopilot's vibration figure has no one healthy level: it stays at over "
        "{times:.0f} times its usual level for a while, as if something broke on the way"
    )
    FIGURE_ROUGHER = (
        "by the autopilot's own figure it is much rougher than the other flights ({times:.1f} "
        "times), as a damaged propeller would be"
    )
    SENSOR_STOPPED = "the sensor's samples stopped"
    SENSOR_FROZEN = "the sensor is frozen, on one axis or all"
    SENSOR_CLIPS = "the sensor clips or reads a lasting 3 g, so the true level is not known"
    FREE_FALL = "free fall, with the rotors stopped"
    TOO_QUIET = "far too quiet for turning rotors, yet not at rest"
    REMOUNTED = "the sensor is mounted another way than in the profile; calibrate again"
    LEARNING = "with no profile it first learns from the flight's beginning"
    SIGNALS_STOPPED = "the signals that it judges by stopped or froze"
    OUTSIDE_THE_MODEL = "it flew too wildly, too slowly or too near the ground for its model"
    OUTPUT_FROZEN = "a control surface moved while its logged output stood still"
    SATURATED = (
        "the commands were far from a hover's, and the log has no gyro or attitude to show that "
        "the aircraft stayed under control"
    )
    ESCS_UNEVEN = (
        "several ESCs differ from the rest, which no one motor explains; inspect the motors, and "
        "check that the ESCs report in the motors' order"
    )
    ESCS_MISORDERED = "the ESCs report in another order than the motors are numbered"
    ESC_SILENT = "a motor's command, speed, current or temperature stopped coming, or froze"

    # Why a kind of evidence is not judged.
    STARTING = "its slowest test has not run yet"
    UNJUDGED = "{what}: {why}"
    NOTHING_SHARED = "the profile and this recording have no kind of evidence in common{aside}"
    SIGNAL_DEAD = "{signal} stopped or froze"
    SIGNAL_MISSING = "the recording lacks the {signal}, which the profile's flights had"
    ASIDE = "{why}"

    # A flight's conclusion.
    ALARM = "At {time_s:.1f} s: {evidence}{cause}.{suspect}"
    POINTS_TO = " The suspect is {suspect}."
    POINTS_TO_SEVERAL = " The suspects are {suspects}."
    POINTS_TO_NO_PART = " There is a {suspect}."
    DISAGREEMENT = " The evidence disagrees on the part ({opinions})."
    CAUSE = "; likely cause: {cause} ({because})"
    OTHER_AIRFRAME = "Rotorwatch cannot judge this airframe ({name})."
    NEVER_FLEW = "The aircraft never left the ground."
    QUIETER_THAN_PROFILE = (
        "The rotors turned, but it shook far less than in the profile: either they only idled, or "
        "the aircraft now runs smoother, or its IMU is filtered. If it flew, calibrate again."
    )
    ENDS_IN_A_FALL = (
        "The recording ends in free fall, with the rotors stopped, from {from_s:.1f} s."
    )
    ENDS_IN_A_TUMBLE = "The recording ends in a tumble or a flip, and does not show a recovery."
    NO_PROFILE = "Nothing found, but {lack}."
    NOTHING_JUDGED = "Nothing found, but none of it could be judged ({why})."
    SOME_KINDS_JUDGED = "Nothing found in {judged}, but {what} could not be judged ({why})."
    PARTLY_JUDGED = "Nothing found, but only {percent}% of the flight could be judged ({why})."
    BLIND_AT_THE_END = "Nothing found, but the flight's end could not be judged ({why})."
    TOO_SHORT = "Nothing found, but {airborne_s:.1f} s is too little time in the air to tell."
    HEALTHY = (
        "Like the healthy profile, over {normal_s:.0f} s in the air. This covers {covered}"
        "{uncovered}{caveat}.{rest}"
    )
    UNCOVERED = ", and not {kinds}"
    NO_FLUCTUATION_TEST = ". An unsteady motor can pass without the gyro and commands at 50 Hz"
    REST_UNJUDGED = " Another {unknown_s:.0f} s could not be judged ({why})."

    # Notes.
    PROFILE_UNUSED = "It was judged without a profile, since {lack}."
    ORDER_OF_EVENTS = "Order of events: {events}."
    LIKELY_CAUSE = "Likely cause: {cause} ({because})."
    ENDS_ALOFT = (
        "The recording ends in the air, {height_m:.0f} m up. If nobody cut it short and the "
        "aircraft came down, suspect a loss of power."
    )
    AUTOPILOT_WARNED = 'At {time_s:.1f} s the autopilot itself warned of its propulsion: "{text}".'
    CLIPPED_IN_THE_AIR = "The accelerometer clipped about {clips:.0f} times in the air."
    CLIPPED_ON_THE_GROUND = "The accelerometer clipped {clips:.0f} times on the ground."
    OVER_CAUTION = (
        "Vibration stayed above {level_ms2:.1f} m/s² for {lasting_s} s. {owner} caution level is "
        "{caution_ms2:g} and its limit {limit_ms2:g}."
    )
    PATH_DOUBTED = (
        "From {since_s:.1f} s the autopilot's estimate of height and speed disagreed with its raw "
        "sensors at times, and was not used then. That is the estimator's trouble, not the motors'."
    )
    ATTITUDE_DOUBTED = (
        "From {since_s:.1f} s the autopilot's estimate of attitude disagreed with its raw sensors "
        "at times, and was not used then. That is the estimator's trouble, not the motors'."
    )
    UNEVEN = (
        "The motors run unevenly: {high} at {highest:.0%}, {low} at {lowest:.0%}. Healthy aircraft "
        "do so too, from an off-centre load or a twisted arm; only a profile can tell that from "
        "damage."
    )
    WORKS_HARDER = (
        "{motor} ({position}) works somewhat harder than {before}. Check its propeller, and where "
        "the load sits."
    )
    LOAD_MOVED = (
        "Its balance has moved towards {motor} ({position}). A load there looks like this, and so "
        "do two neighbouring motors that weaken alike, so no motor is named."
    )
    HEAVIER = (
        "All motors need more command than {before}, as with {share:.0%} less thrust: a load, a "
        "tired battery or thin air."
    )
    WHEN_HEALTHY = "when healthy"
    EARLIER_ON = "earlier in this flight"
    UNEXPLAINED = (
        "From {since_s:.1f} s it moved for a while unlike its healthy flights, in a way that no "
        "motor explains: rough air, a swinging load or something loose."
    )
    TELEMETRY_FAILED = (
        "From {time_s:.1f} s the ESC of {motor} reported no speed, though the motor plainly still "
        "lifted. Check its telemetry."
    )
    ESC_DRIFTS = "Too little for an alarm, but worth a look: {what}."
    NEIGHBOUR_FAULTY = "Its neighbour {name} looks faulty from {time_s:.1f} s: {suspect}."

    # Each rotor's own vibration.
    LINE_GREW = "one rotor shakes the frame with each turn, far more than when healthy"
    SHARED_LINE_GREW = (
        "a rotor shakes the frame with each turn, far more than when healthy; {motors} turn too "
        "nearly alike to tell which"
    )
    LINES_NOT_FOUND = (
        "the rotors' lines are not where the profile has them: other propellers, motors or "
        "battery, or a filter that hides them"
    )
    SPEEDS_UNKNOWN = "the IMU or the rotors' speeds stopped, or the flight is too wild to follow"
    LINE_STANDS_OUT = (
        "The frame shakes {times_others:.1f} times as hard with each turn of {motor} as of any "
        "other rotor. Check that propeller; only a profile can tell whether it was always so."
    )
    LEARNT_LINES = (
        "From {flown_s:.0f} s in the air it learnt each rotor's own vibration, at "
        "{slowest_rpm:.0f} to {fastest_rpm:.0f} RPM by {source}{poles}. Within a minute it should "
        "name a propeller that shakes about {times:.0f} times as hard{faint}."
    )
    BY_ESCS = "the ESCs"
    BY_COMMANDS = "the motor commands"
    POLES_WRONG = ", which log {share:.2f} of the true speed (check the pole count)"
    FAINT_LINES = ", and more for {motors}, which the IMU now hardly feels"

    # What calibration learnt.
    LEARNT_VIBRATION = (
        "learnt from {flown_s} s in the air at {rate_hz} Hz{throttles}. {sensor} Yellow is "
        "{yellow}; red is {red}.{caveat}"
    )
    AT_THROTTLE = ", at about {throttle:.0%} throttle"
    OVER_THROTTLES = ", at {lowest:.0%} to {highest:.0%} throttle"
    VERTICAL_SHAKE = "The sensor's {axis} axis is vertical and shakes {rms_ms2:.2f} m/s² RMS."
    YAW_SHAKE = "It goes by the gyro, whose yaw axis shakes {rms_deg_s:.1f} °/s RMS."
    BOUNDARY = "at {times_healthy:.1f} times the healthy level"
    ESTIMATED_RED = (
        "at {times_healthy:.1f} times the healthy level (estimated: very strong vibration, not a "
        "count of propellers)"
    )
    FITTED_BOUNDARY = "fitted to the damaged flights"
    QUIET_SENSOR = (
        " The sensor is very quiet, as a filter or a soft mount makes it, so an alarm takes a "
        "second or more and light damage may not show."
    )
    FILTERED_GYRO = (
        " That gyro is logged after its filters, which hide most of the rotors' vibration. To "
        "sharpen that, {remedy}, and calibrate again."
    )
    LEARNT_OWN_FIGURE = (
        "learnt from {flown_s:.0f} s in the air{throttles}. The autopilot's own vibration figure "
        "is usually {level_ms2:.1f} m/s²{where}. Yellow is {yellow_ms2:.1f} m/s², once that has "
        "lasted for {lasting_s:.0f} s."
    )
    IN_THE_ROTORS_PLANE = " in the rotors' plane"
    LEARNT_MOTORS = (
        "From {flown_s:.0f} s in the air it learnt each motor's share and how the aircraft answers "
        "them. In flight like the last one given, it should see a loss of about {steady:.0%} that "
        "was there at take-off{at_once}. To sharpen that, {advice}."
    )
    SEES_AT_ONCE = ", and a sudden one of {loss:.0%} within a second or two"
    SHARPEN_RESPONSE = "add a flight with brisk rolls, pitches and turns, logged at 50 Hz or more"
    SHARPEN_AIRFLOW = "add a flight with fast legs forwards and sideways"
    SHARPEN_DAYS = "add a flight from another day, with another battery"
    LEARNT_ESCS = (
        "From {flown_s:.0f} s in the air it learnt each motor's speed for its command{more}."
    )
    AND_CURRENT = ", and its current for that speed"
    LEARNT_PLANE = (
        "From {flown_s:.0f} s in the air it learnt how the plane answers its controls. It should "
        "see {part} that is off by about {share:.0%} of its full effect. To sharpen that, add a "
        "longer flight with turns both ways, climbs and descents."
    )
    LEARNT_SETPOINTS = (
        "From {flown_s:.0f} s in the air it learnt how the plane follows its setpoints, which "
        "shows only gross faults. To sharpen that, log the servo outputs and the airspeed."
    )

    def __call__(self, **values: Any) -> "Statement":
        return Statement(self, values)


PAST_A_BOUNDARY = frozenset(
    (Code.PAST_YELLOW, Code.PAST_RED, Code.PAST_ESTIMATED_RED, Code.OWN_FIGURE)
)
SHAKING = PAST_A_BOUNDARY | {Code.ROUGHER, Code.OVER_LIMIT}
FROM_THE_ESCS = frozenset(
    (
        Code.STOPPED,
        Code.DROPPED_OUT,
        Code.SPEED_SHORT,
        Code.RUNS_LIGHT,
        Code.DRAWS_LESS,
        Code.RUNS_HEAVY,
        Code.RUNS_HOT,
    )
)


@dataclass(frozen=True)
class Statement:
    """`values` holds numbers, names, and statements that become a part of its sentence."""

    code: Code
    values: Mapping[str, Any]

    def __str__(self) -> str:
        return self.code.value.format_map(
            {k: "" if v is None else v for k, v in self.values.items()}
        )

    @property
    def numbers(self) -> dict[str, float]:
        found: dict[str, float] = {}
        for name, value in self.values.items():
            if isinstance(value, Statement):
                found |= value.numbers
            elif isinstance(value, int | float):
                found[name] = round(float(value), 3)
        return found

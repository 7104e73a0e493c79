"""Small captures of each format, made up for the tests."""

import json


def ethtool(bias="7.500 mA", tx="1.0000 mW / 0.00 dBm", rx="0.5012 mW / -3.00 dBm", more=""):
    return (
        "\tIdentifier : 0x11 (QSFP28)\n\tVendor SN : A1\n"
        "\tModule temperature : 40.00 degrees C / 104.00 degrees F\n"
        f"\tLaser tx bias current (Channel 1) : {bias}\n"
        f"\tTransmit avg optical power (Channel 1) : {tx}\n"
        f"\tRcvr signal avg optical power(Channel 1) : {rx}\n{more}"
    )


def mlxlink_fields(bias="7.5 [2..15]", tx="0 [-8.5..5]", rx="-3 [-10.4..6]"):
    return {
        "Vendor Serial Number": "A1",
        "Temperature [C]": "40 [-5..75]",
        "Bias Current [mA]": bias,
        "Rx Power Current [dBm]": rx,
        "Tx Power Current [dBm]": tx,
    }


def mlxlink_text(**values):
    fields = mlxlink_fields(**values).items()
    return "Module Info\n-----------\n" + "".join(f"{k} : \x1b[32m{v}\x1b[0m\n" for k, v in fields)


def mlxlink_json(code=0, **values):
    result = {"output": {"Module Info": mlxlink_fields(**values)}}
    return json.dumps({"result": result, "status": {"code": code, "message": "why"}})


def sonic(bias="7.5", tx="0.0", rx="-3.0", **tables):
    rows = {
        "INFO": {"serial": "A1 "},
        "DOM_SENSOR": {"temperature": "40", "tx1bias": bias, "tx1power": tx, "rx1power": rx},
        "DOM_THRESHOLD": {"rxpowerlowalarm": "-12", "rxpowerhighalarm": "4"},
        **tables,
    }
    return json.dumps({f"TRANSCEIVER_{name}|Ethernet0": row for name, row in rows.items()})


def external_laser(serial="L1"):
    sensors = {"laser_temperature": "35", "last_update_time": "Sun Mar 01 12:00:00 2026"}
    for lane, bias in ((1, "250"), (2, "380")):
        sensors |= {f"laser_bias_current_lane{lane}": bias, f"optical_power_lane{lane}": "20.1"}
    rows = {
        "DOM_SENSOR": sensors,
        "INFO": {"serial": serial},
        "DOM_THRESHOLD": {"laser_bias_warn_high": "350", "laser_bias_alarm_high": "400"},
    }
    ports = ("Ethernet16", "Ethernet8")
    return json.dumps({f"TRANSCEIVER_ELS_{k}|{port}": v for port in ports for k, v in rows.items()})


def openconfig(bias="7.5", tx="0.00", rx="-3.00"):
    readings = {"laser-bias-current": bias, "output-power": tx, "input-power": rx}
    state = {name: {"instant": value, "max": "30"} for name, value in readings.items()}
    limits = {"laser-bias-current-upper": "12", "laser-bias-current-lower": "3"}
    module = {
        "name": "Ethernet1/1",
        "state": {"serial-no": "A1", "temperature": {"instant": "40.0"}},
        "openconfig-platform-transceiver:transceiver": {
            "physical-channels": {"channel": [{"index": 0, "state": state}]},
            "thresholds": {
                "threshold": [{"severity": "openconfig-alarm-types:CRITICAL", "state": limits}]
            },
        },
    }
    fan = {"name": "Fan1", "state": {"temperature": {"instant": "25"}}}
    return json.dumps({"openconfig-platform:components": {"component": [fan, module]}})


def gnmic(biases=(7.5, 7.75)):
    path = "transceiver/physical-channels/channel[index=1]/state/laser-bias-current/instant"
    return json.dumps(
        [
            {
                "source": "leaf1:57400",
                "timestamp": (1_772_366_400 + 60 * minute) * 10**9,
                "prefix": "openconfig:components/component[name=Ethernet1/1]",
                "updates": [{"Path": path, "values": {path: bias}}],
            }
            for minute, bias in enumerate(biases)
        ]
    )


def table(bias="7.5", tx="0", rx="-3"):
    return f"serial,lane,bias_ma,tx_dbm,rx_dbm,temperature_c\nA1,1,{bias},{tx},{rx},40\n"


def records(bias=7.5, tx=0, rx=-3):
    row = {"serial": "A1", "bias_ma": bias, "tx_dbm": tx, "rx_dbm": rx, "temperature_c": 40}
    return json.dumps([row])


def ethtool_json(bias=7.5, tx=1.0, rx=0.5, more=""):
    """As ethtool 6.14 prints an SFP, with one key for a reading and for its limits."""
    limits = '{"high_alarm_threshold": 70, "low_alarm_threshold": 2}'
    return (
        f'[ {{"identifier": 3, "identifier_description": "SFP", "vendor_sn": "A1", {more}'
        f'"laser_bias_current": {bias}, "laser_output_power": {tx}, "rx_power": {{"value": {rx}}}, '
        f'"module_temperature": 40, "laser_bias_current": {limits}, "module_temperature": {limits}'
        "} ]\n"
    )


def junos(bias="7.5", tx="0.00", rx="-3.00", more=""):
    return (
        "Physical interface: et-0/0/1\n    Module temperature : 40 degrees C / 104 degrees F\n"
        f"  Lane 0\n    Laser bias current : {bias} mA\n"
        f"    Laser output power : 1.000 mW / {tx} dBm\n"
        f"    Laser temperature : 46 degrees C / 114 degrees F\n"
        f"    Laser receiver power : 0.501 mW / {rx} dBm\n{more}"
    )


def sonic_text(bias="7.5", tx="0.0", rx="-3.0", more=""):
    cells = [
        cell + unit * (cell != "N/A") for cell, unit in ((bias, "mA"), (tx, "dBm"), (rx, "dBm"))
    ]
    return (
        "Ethernet0: SFP EEPROM detected\n  Identifier: QSFP28 or later\n  Vendor SN: A1\n"
        "  ChannelMonitorValues:\n    TX1Bias: {}\n    TX1Power: {}\n    RX1Power: {}\n"
        "  ChannelThresholdValues:\n    TxBiasHighAlarm   : 12.0000mA\n"
        "  ModuleMonitorValues:\n    Temperature: 40.0C\n    Requested Tx Power: -8.5dBm\n"
        "\nEthernet4: SFP EEPROM Not detected\n"
    ).format(*cells) + more


def nxos(bias="7.50", tx="0.00", rx="-3.00"):
    return (
        "Ethernet1/1\n    transceiver is present\n    serial number is A1\n"
        "Lane Number:1 Network Lane\n           SFP Detail Diagnostics Information\n"
        "                Current              Alarms                  Warnings\n"
        "  Temperature   40.00 C        75.00 C     -5.00 C     70.00 C        0.00 C\n"
        f"  Current        {bias} mA       12.00 mA     3.00 mA    10.00 mA       5.00 mA\n"
        f"  Tx Power       {tx} dBm       4.00 dBm  -11.30 dBm    2.00 dBm     -7.30 dBm\n"
        f"  Rx Power      {rx} dBm       4.00 dBm  -13.90 dBm    2.00 dBm     -9.90 dBm\n"
        "  Transmit Fault Count = 0\nEthernet1/2\n    transceiver is not present\n"
    )


def ios(bias="7.5", tx="0.0", rx="-3.0"):
    return (
        "++ : high alarm, +  : high warning, -  : low warning, -- : low alarm.\n"
        "                                           Optical   Optical\n"
        "           Temperature  Voltage  Current   Tx Power  Rx Power\n"
        "Port       (Celsius)    (Volts)  (mA)      (dBm)     (dBm)\n"
        "---------  -----------  -------  --------  --------  --------\n"
        f"Te1/1/1      40.0       3.30     {bias:9} {tx:9} {rx}\n"
    )


def detail(bounds, rows):
    """A table of bias, with its limits in the order of `bounds`."""
    return (
        " " * 25 + "".join(f"{bound:12}" for bound in bounds) + "\n"
        "               Current   " + "Threshold   " * 4 + "\n"
        "Port     Lane  (mA)      " + "(mA)        " * 4 + "\n"
        "-------  ----  --------  " + "----------  " * 4 + "\n" + rows
    )


def eos_json(bias=7.5, tx=0, rx=-3):
    port = {"vendorSn": "A1", "temperature": 40, "txBias": bias, "txPower": tx, "rxPower": rx}
    port["details"] = {"txBias": {"highAlarm": 12, "highWarn": 10}}
    return json.dumps({"interfaces": {"Ethernet1": port, "Ethernet2": {}}})


ONE_LANE = (
    sonic_text,
    nxos,
    eos_json,
    ethtool,
    mlxlink_text,
    mlxlink_json,
    sonic,
    openconfig,
    table,
    records,
)

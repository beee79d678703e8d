// A proportional-integral controller. Temperatures are in hundredths of a degree.
class Controller {
  int target;
  int proportional;
  int integral;
  int mostPower;
  int accumulated;

  // Gives milliwatts.
  public int step(int temperature) {
    int error;
    int power;
    error = target - temperature;
    power = proportional * error + integral * accumulated;
    // The error adds up only while the heater can follow.
    if (power < 0) power = 0;
    else if (mostPower < power) power = mostPower;
    else accumulated = accumulated + error;
    return power;
  }
}

// The part of the Standard Library that serves where none is installed.

#include <fmt/core.h>

#include <array>
#include <string>

#include "formats/modelica/syntax/library.hpp"

namespace odesmith::modelica {
namespace {

struct Types {
  std::string_view unit, names;
};

// The names are those of the Modelica Standard Library 4.0, package Modelica.Units.SI.
constexpr auto si_types = std::to_array<Types>(
    {{"1",
      "Efficiency Emissivity MassFraction MoleFraction VolumeFraction Strain "
      "PerUnit DimensionlessRatio CoefficientOfFriction ReynoldsNumber "
      "PrandtlNumber NusseltNumber MachNumber RelativePermittivity "
      "RelativePermeability"},
     {"rad", "Angle"},
     {"sr", "SolidAngle"},
     {"m",
      "Length PathLength Position Distance Breadth Height Thickness Radius "
      "Diameter Wavelength"},
     {"m2", "Area"},
     {"m3", "Volume"},
     {"s", "Time Duration Period HalfLife"},
     {"rad/s", "AngularVelocity AngularFrequency"},
     {"rad/s2", "AngularAcceleration"},
     {"m/s", "Velocity VelocityOfSound"},
     {"m/s2", "Acceleration"},
     {"m/s3", "Jerk"},
     {"Hz", "Frequency"},
     {"s-1", "DampingCoefficient DecayConstant"},
     {"kg", "Mass"},
     {"kg/m3", "Density MassConcentration"},
     {"m3/kg", "SpecificVolume"},
     {"kg/m", "LinearDensity"},
     {"kg/m2", "SurfaceDensity"},
     {"kg.m/s", "Momentum"},
     {"N.s", "Impulse"},
     {"kg.m2/s", "AngularMomentum"},
     {"kg.m2", "MomentOfInertia Inertia"},
     {"N", "Force Weight"},
     {"N/m", "TranslationalSpringConstant SurfaceTension"},
     {"N.s/m", "TranslationalDampingConstant"},
     {"N.m", "Torque MomentOfForce"},
     {"N.m/rad", "RotationalSpringConstant"},
     {"N.m.s/rad", "RotationalDampingConstant"},
     {"N.m/A", "ElectricalTorqueConstant"},
     {"Pa",
      "Pressure PressureDifference Stress NormalStress ShearStress BulkModulus "
      "ModulusOfElasticity ShearModulus OsmoticPressure PartialPressure"},
     {"Pa.s", "DynamicViscosity"},
     {"m2/s", "KinematicViscosity ThermalDiffusivity DiffusionCoefficient"},
     {"J", "Work Energy PotentialEnergy KineticEnergy Heat InternalEnergy Enthalpy"},
     {"J/m3", "EnergyDensity"},
     {"W", "Power EnergyFlowRate EnthalpyFlowRate HeatFlowRate ActivePower"},
     {"kg/s", "MassFlowRate"},
     {"m3/s", "VolumeFlowRate"},
     {"K", "TemperatureDifference"},
     {"K/s", "TemperatureSlope"},
     {"1/K",
      "LinearTemperatureCoefficient LinearExpansionCoefficient "
      "CubicExpansionCoefficient"},
     {"1/Pa", "Compressibility"},
     {"W/m2", "HeatFlux Irradiance"},
     {"W/(m.K)", "ThermalConductivity"},
     {"W/(m2.K)", "CoefficientOfHeatTransfer SurfaceCoefficientOfHeatTransfer"},
     {"K/W", "ThermalResistance"},
     {"W/K", "ThermalConductance"},
     {"J/K", "HeatCapacity Entropy"},
     {"J/(kg.K)",
      "SpecificHeatCapacity SpecificHeatCapacityAtConstantPressure "
      "SpecificHeatCapacityAtConstantVolume SpecificEntropy"},
     {"J/kg", "SpecificEnergy SpecificInternalEnergy SpecificEnthalpy"},
     {"A", "Current ElectricCurrent"},
     {"A/s", "CurrentSlope"},
     {"C", "Charge ElectricCharge"},
     {"V", "Voltage ElectricPotential PotentialDifference"},
     {"V/s", "VoltageSlope"},
     {"V/m", "ElectricFieldStrength"},
     {"F", "Capacitance"},
     {"F/m2", "CapacitancePerArea"},
     {"F/m", "Permittivity"},
     {"A/m2", "CurrentDensity"},
     {"A/m", "MagneticFieldStrength"},
     {"T", "MagneticFluxDensity"},
     {"Wb", "MagneticFlux"},
     {"H", "Inductance SelfInductance MutualInductance"},
     {"H/m", "Permeability"},
     {"Ohm", "Resistance Impedance Reactance"},
     {"Ohm.m", "Resistivity"},
     {"S", "Conductance Admittance"},
     {"S/m", "Conductivity"},
     {"mol", "AmountOfSubstance"},
     {"mol/s", "MolarFlowRate"},
     {"kg/mol", "MolarMass"},
     {"m3/mol", "MolarVolume"},
     {"mol/m3", "Concentration MolarDensity"},
     {"mol/kg", "Molality"},
     {"J/mol", "MolarEnergy MolarInternalEnergy MolarEnthalpy ChemicalPotential"},
     {"J/(mol.K)", "MolarHeatCapacity MolarEntropy"},
     {"C/mol", "FaradayConstant"},
     {"Bq", "Activity"},
     {"cd", "LuminousIntensity"}});

// The physical constants are those of the SI (2019) and of CODATA 2018.
constexpr std::string_view package = R"(
package Modelica
  package Units
    package SI
      {}
      type Temperature = Real(unit = "K", min = 0, start = 288.15, nominal = 300);
      type ThermodynamicTemperature = Temperature;
      type Temp_K = Temperature;
      type Temp_C = Real(unit = "degC");
      type AbsolutePressure = Real(unit = "Pa", min = 0, nominal = 1e5);
    end SI;
    package NonSI
      type Temperature_degC = Real(unit = "degC");
      type Angle_deg = Real(unit = "deg");
      type AngularVelocity_rpm = Real(unit = "rev/min");
      type Velocity_kmh = Real(unit = "km/h");
      type Time_day = Real(unit = "d");
      type Time_hour = Real(unit = "h");
      type Time_minute = Real(unit = "min");
      type Volume_litre = Real(unit = "l");
      type Pressure_bar = Real(unit = "bar");
    end NonSI;
    package Conversions
      package NonSIunits = NonSI;
      function to_degC input Real u; output Real y; algorithm y := u - 273.15; end to_degC;
      function from_degC input Real u; output Real y; algorithm y := u + 273.15; end from_degC;
      function to_deg input Real u; output Real y; algorithm y := 180 / Constants.pi * u; end to_deg;
      function from_deg input Real u; output Real y;
        algorithm y := Constants.pi / 180 * u; end from_deg;
    end Conversions;
  end Units;
  package SIunits extends Units.SI; package Conversions = Units.Conversions; end SIunits;
  package Constants
    constant Real pi = 3.141592653589793, e = 2.718281828459045, gamma = 0.5772156649015329,
      D2R = pi / 180, R2D = 180 / pi, eps = 1e-15, small = 1e-60, inf = 1e60,
      c = 299792458, g_n = 9.80665, G = 6.67430e-11, q = 1.602176634e-19, h = 6.62607015e-34,
      k = 1.380649e-23, N_A = 6.02214076e23, F = q * N_A, R = k * N_A,
      sigma = 2 * pi^5 * k^4 / (15 * h^3 * c^2), mu_0 = 1.25663706212e-6, mue_0 = mu_0,
      epsilon_0 = 1 / (mu_0 * c * c), T_zero = -273.15;
  end Constants;
  package Math
    function atan2 input Real u1, u2; output Real y; external "builtin"; end atan2;
    {}
  end Math;
  package Icons
    {}
  end Icons;
  package Blocks package Interfaces
    connector RealInput = input Real; connector RealOutput = output Real;
    connector IntegerInput = input Integer; connector IntegerOutput = output Integer;
    connector BooleanInput = input Boolean; connector BooleanOutput = output Boolean;
  end Interfaces; end Blocks;
end Modelica;
)";

// Repeats `pattern` for each word of `names`.
std::string for_each(std::string_view names, std::string_view pattern, std::string_view unit = {}) {
  std::string text;
  for (std::size_t begin = 0; begin < names.size();) {
    const std::size_t end = std::min(names.find(' ', begin), names.size());
    text += fmt::format(fmt::runtime(pattern), names.substr(begin, end - begin), unit);
    begin = end + 1;
  }
  return text;
}

}  // namespace

std::string built_in_library() {
  std::string types;
  for (const auto& [unit, names] : si_types)
    types += for_each(names, "type {0} = Real(unit = \"{1}\");", unit);
  return fmt::format(
      package, types,
      for_each("sin cos tan asin acos atan sinh cosh tanh asinh acosh exp log log10",
               "function {0} input Real u; output Real y; external \"builtin\"; end {0};"),
      for_each("Example ExamplesPackage Package BasesPackage InterfacesPackage SourcesPackage "
               "SensorsPackage TypesPackage UtilitiesPackage FunctionsPackage RecordsPackage "
               "InternalPackage "
               "VariantsPackage IconsPackage MaterialPropertiesPackage Information Function Record",
               "partial class {0} end {0};"));
}

}  // namespace odesmith::modelica

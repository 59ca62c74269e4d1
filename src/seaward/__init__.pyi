from .core.covariance import Covariances
from .core.errors import InputError, SeawardError, SeawardWarning, SolverError, UnsupportedError
from .core.recording import Recording
from .core.sensors import SensorArray
from .core.survey import Survey, inspect
from .core.truth import Truth
from .core.windowing import Windowing, covariances
from .io.array_table import read_array
from .io.audio import write_recording
from .io.deployments import read_recording
from .io.environments import read_environment, read_environments, read_sea
from .io.output import to_json, write_result
from .io.profiles import read_bathymetry, read_profile
from .io.saga import read_covariances
from .io.scenario_toml import read_scenario
from .io.truth import read_truth
from .io.uncertainty_toml import read_uncertainty
from .locating.locate import locate
from .locating.mirages import depth_mirage_m, tilt_mirage_m
from .locating.processors import Bartlett, Mvdr, Processor, WhiteNoiseConstrained
from .locating.result import Estimate, Fitted, Location, Peak
from .plots.field import plot_field
from .plots.location import plot_location
from .plots.modes import plot_modes
from .plots.propulsion import plot_propulsion
from .plots.ranges import plot_evaluation, plot_ranges
from .plots.style import save_plot
from .plots.survey import plot_survey
from .propulsion.analysis import demon
from .propulsion.lines import LineNetwork, LineRecipe, read_line_network, train_line_network
from .propulsion.propellers import Propeller, PropellerScene
from .propulsion.reading import Reading
from .propulsion.result import Propulsion, Propulsions
from .propulsion.settings import Demodulation
from .propulsion.spectra import ModulationSpectrum
from .ranging.examples import Examples, label_windows, time_blocks
from .ranging.model import RangingModel, read_ranging_model
from .ranging.recipe import Recipe
from .ranging.result import Evaluation, RangeEstimate, Ranges
from .ranging.scikit import Ranger, RangingFeatures
from .ranging.train import train_ranging
from .ranging.training_sets import TrainingSet, open_training_set, simulate_training_set
from .studies.reproduce import reproduce
from .studies.study import Study
from .waveguide.attenuation import FrancoisGarrison, PowerLaw, Thorp
from .waveguide.environment import Environment, HalfSpace, Layer
from .waveguide.field import Field, array_pressure, compute_field
from .waveguide.materials import seawater_speed, sediment
from .waveguide.modes import Modes, ModeSet, solve_modes
from .waveguide.scenario import Scenario, Source, Track
from .waveguide.simulation import Simulation, simulate
from .waveguide.transect import Transect
from .waveguide.uncertainty import Uncertainty
from .workflows.demo import run_demo
from .workflows.evaluation import evaluate_ranging
from .workflows.ships import demon_files, read_modulation_spectrum

__version__: str

from .core.buoy import BuoyRecord
from .core.flow import Flow, steady_current, steady_wind
from .core.navigation import parse_position
from .direction.analysis import bearing
from .direction.calibration import Calibration, calibrate, read_calibration
from .direction.compensation import CompensationNetwork, read_compensation_network, train_compensation_network
from .direction.intensity import tetrahedron
from .direction.result import Bearing, Bearings
from .direction.simulation import plane_waves
from .direction.spectrum import IntensitySpectrum, intensity_spectrum
from .drift.evaluate import DriftEvaluation, evaluate_drift
from .drift.forecast import forecast_drift
from .drift.objects import DriftObject, Push
from .drift.result import DriftForecast
from .drift.synthetic import synthetic_buoy
from .io.buoys.merging import read_buoy
from .io.coasts import read_coast
from .io.deployments import Deployment, read_deployment
from .io.flows import read_flow
from .io.maps import write_map
from .plots.any_result import plot
from .plots.bearings import plot_bearings, plot_intensity
from .plots.drift import plot_drift, plot_drift_evaluation
from .plots.report import notebook_html, write_report
from .plots.transients import plot_classifications, plot_events, plot_transient_evaluation, plot_transient_model
from .transients.clips import Clip
from .transients.detect import detect_transients
from .transients.evaluate import TransientEvaluation, evaluate_transients
from .transients.model import TransientModel, read_transient_model
from .transients.recipe import TransientRecipe
from .transients.result import Classification, Classifications, Event, Events
from .transients.scikit import MFCC, WPCC, FrameMixtures, SoundTexture, TransientClassifier
from .transients.synthetic import synthetic_clips
from .transients.train import train_transients
from .workflows.batch import Workers
from .workflows.bearings import calibrate_files
from .workflows.clips import read_clip, read_clips
from .workflows.deployments import Batch, run_batch
from .workflows.examples import get_data
from .workflows.transients import classify_files, detect_in_files, write_events, write_synthetic_transients

__all__ = [
    "MFCC",
    "WPCC",
    "Bartlett",
    "Batch",
    "Bearing",
    "Bearings",
    "BuoyRecord",
    "Calibration",
    "Classification",
    "Classifications",
    "Clip",
    "CompensationNetwork",
    "Covariances",
    "Demodulation",
    "Deployment",
    "DriftEvaluation",
    "DriftForecast",
    "DriftObject",
    "Environment",
    "Estimate",
    "Evaluation",
    "Event",
    "Events",
    "Examples",
    "Field",
    "Fitted",
    "Flow",
    "FrameMixtures",
    "FrancoisGarrison",
    "HalfSpace",
    "InputError",
    "IntensitySpectrum",
    "Layer",
    "LineNetwork",
    "LineRecipe",
    "Location",
    "ModeSet",
    "Modes",
    "ModulationSpectrum",
    "Mvdr",
    "Peak",
    "PowerLaw",
    "Processor",
    "Propeller",
    "PropellerScene",
    "Propulsion",
    "Propulsions",
    "Push",
    "RangeEstimate",
    "Ranger",
    "Ranges",
    "RangingFeatures",
    "RangingModel",
    "Reading",
    "Recipe",
    "Recording",
    "Scenario",
    "SeawardError",
    "SeawardWarning",
    "SensorArray",
    "Simulation",
    "SolverError",
    "SoundTexture",
    "Source",
    "Study",
    "Survey",
    "Thorp",
    "Track",
    "TrainingSet",
    "Transect",
    "TransientClassifier",
    "TransientEvaluation",
    "TransientModel",
    "TransientRecipe",
    "Truth",
    "Uncertainty",
    "UnsupportedError",
    "WhiteNoiseConstrained",
    "Windowing",
    "Workers",
    "array_pressure",
    "bearing",
    "calibrate",
    "calibrate_files",
    "classify_files",
    "compute_field",
    "covariances",
    "demon",
    "demon_files",
    "depth_mirage_m",
    "detect_in_files",
    "detect_transients",
    "evaluate_drift",
    "evaluate_ranging",
    "evaluate_transients",
    "forecast_drift",
    "get_data",
    "inspect",
    "intensity_spectrum",
    "label_windows",
    "locate",
    "notebook_html",
    "open_training_set",
    "parse_position",
    "plane_waves",
    "plot",
    "plot_bearings",
    "plot_classifications",
    "plot_drift",
    "plot_drift_evaluation",
    "plot_evaluation",
    "plot_events",
    "plot_field",
    "plot_intensity",
    "plot_location",
    "plot_modes",
    "plot_propulsion",
    "plot_ranges",
    "plot_survey",
    "plot_transient_evaluation",
    "plot_transient_model",
    "read_array",
    "read_bathymetry",
    "read_buoy",
    "read_calibration",
    "read_clip",
    "read_clips",
    "read_coast",
    "read_compensation_network",
    "read_covariances",
    "read_deployment",
    "read_environment",
    "read_environments",
    "read_flow",
    "read_line_network",
    "read_modulation_spectrum",
    "read_profile",
    "read_ranging_model",
    "read_recording",
    "read_scenario",
    "read_sea",
    "read_transient_model",
    "read_truth",
    "read_uncertainty",
    "reproduce",
    "run_batch",
    "run_demo",
    "save_plot",
    "seawater_speed",
    "sediment",
    "simulate",
    "simulate_training_set",
    "solve_modes",
    "steady_current",
    "steady_wind",
    "synthetic_buoy",
    "synthetic_clips",
    "tetrahedron",
    "tilt_mirage_m",
    "time_blocks",
    "to_json",
    "train_compensation_network",
    "train_line_network",
    "train_ranging",
    "train_transients",
    "write_events",
    "write_map",
    "write_recording",
    "write_report",
    "write_result",
    "write_synthetic_transients",
]

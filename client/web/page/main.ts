/*! Includes uPlot 1.6.32, copyright (c) Leon Sorokin, under the MIT licence. */

import "../vendor/uplot/uPlot.min.css";

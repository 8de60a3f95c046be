import { table } from "../measure.ts";
import { bridgeRows } from "./measure.ts";

table("The bridge, on the CPU", await bridgeRows("cpu:0"));

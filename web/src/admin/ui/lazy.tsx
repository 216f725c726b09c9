import { onDemand } from "../../ui/onDemand";
import { Loading } from "./states";

export const lazy = onDemand(<Loading />);

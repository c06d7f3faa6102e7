/** The kubelet's settings. The fields are those of KubeletConfiguration v1beta1 in Kubernetes 1.37. */
import { z } from "zod";
import * as v from "./values.ts";

const text = v.text("Use a line of text.", /^\P{Cc}*$/u);
const numericText = z.preprocess(v.stringifyNumber, text);
const duration = v.text("Use a duration with its unit, such as 30s or 2m.", /^(0|(\d+(\.\d+)?(ns|us|ms|s|m|h))+)$/);
const integer = v.integer(0, 2 ** 31 - 1);
const SIGNED_HINT = "Use a whole number.";
const signedInteger = z.preprocess(
  (value: number) => (typeof value === "string" && /^-?\d+$/.test(value) ? Number(value) : value),
  z.int(SIGNED_HINT),
);
const quantities = v.map(z.string(), numericText);

const FIELDS_BY_TYPE: readonly (readonly [z.ZodType, string])[] = [
  [
    v.flag,
    `cgroupsPerQOS cpuCFSQuota enableContentionProfiling enableControllerAttachDetach enableDebugFlagsHandler
    enableProfilingHandler enableSystemLogHandler enableSystemLogQuery failCgroupV1 failSwapOn kernelMemcgNotification
    localStorageCapacityIsolation makeIPTablesUtilChains mergeDefaultEvictionSettings protectKernelDefaults
    seccompDefault serializeImagePulls singleProcessOOMKill`,
  ],
  [
    integer,
    `containerLogMaxFiles containerLogMaxWorkers eventBurst eventRecordQPS iptablesDropBit iptablesMasqueradeBit
    kubeAPIBurst kubeAPIQPS maxOpenFiles maxParallelImagePulls maxPods nodeLeaseDurationSeconds podsPerCore
    readOnlyPort registryBurst registryPullQPS`,
  ],
  [v.integer(0, 100), "imageGCHighThresholdPercent imageGCLowThresholdPercent"],
  [signedInteger, "evictionMaxPodGracePeriod nodeStatusMaxImages oomScoreAdj podPidsLimit"],
  [z.coerce.number("Use a number above 0, up to 1.").positive().max(1), "memoryThrottlingFactor"],
  [
    duration,
    `containerLogMonitorInterval cpuCFSQuotaPeriod cpuManagerReconcilePeriod evictionPressureTransitionPeriod
    fileCheckFrequency httpCheckFrequency imageMaximumGCAge imageMinimumGCAge nodeStatusReportFrequency
    nodeStatusUpdateFrequency runtimeRequestTimeout shutdownGracePeriod shutdownGracePeriodCriticalPods
    streamingConnectionIdleTimeout syncFrequency volumeStatsAggPeriod`,
  ],
  [
    text,
    `cgroupRoot configMapAndSecretChangeDetectionStrategy containerLogMaxSize contentType cpuManagerPolicy hairpinMode
    imagePullCredentialsVerificationPolicy imageServiceEndpoint kubeReservedCgroup kubeletCgroups memoryManagerPolicy
    memoryReservationPolicy podLogsDir reservedSystemCPUs resolvConf showHiddenMetricsForVersion staticPodURL
    systemCgroups systemReservedCgroup tlsMinVersion topologyManagerPolicy topologyManagerScope volumePluginDir`,
  ],
  [v.list(text), "allowedUnsafeSysctls enforceNodeAllocatable preloadedImagesVerificationAllowlist tlsCipherSuites"],
  [v.list(v.address), "clusterDNS"],
  [v.list(integer), "tlsCurvePreferences"],
  [
    quantities,
    `cpuManagerPolicyOptions defaultPodSysctls evictionHard evictionMinimumReclaim evictionSoft evictionSoftGracePeriod
    kubeReserved qosReserved systemReserved topologyManagerPolicyOptions`,
  ],
  [v.featureGates, "featureGates"],
  [v.map(z.string(), v.list(text)), "staticPodURLHeader"],
  [v.section({ maxContainerRestartPeriod: duration }), "crashLoopBackOff"],
  [v.section({ swapBehavior: text }), "memorySwap"],
  [v.section({ idsPerPod: integer }), "userNamespaces"],
  [v.section({ endpoint: text.optional(), samplingRatePerMillion: integer.optional() }), "tracing"],
  [
    v.section({
      format: text.optional(),
      flushFrequency: duration.optional(),
      verbosity: integer.optional(),
      vmodule: v.list(v.section({ filePattern: text, verbosity: integer })).optional(),
      options: v.freeMap.optional(),
    }),
    "logging",
  ],
  [v.list(v.section({ numaNode: integer, limits: quantities })), "reservedMemory"],
  [
    v.list(v.section({ priority: signedInteger, shutdownGracePeriodSeconds: integer })),
    "shutdownGracePeriodByPodPriority",
  ],
  [
    z.never("The stack relies on its own value. Remove this field."),
    `address authentication authorization cgroupDriver clusterDomain containerRuntimeEndpoint enableDebuggingHandlers
    enableServer healthzBindAddress healthzPort podCIDR port providerID registerNode registerWithTaints
    rotateCertificates runOnce serverTLSBootstrap staticPodPath tlsCertFile tlsPrivateKeyFile`,
  ],
];

const fields = FIELDS_BY_TYPE.flatMap(([type, names]) => {
  const optional = type.optional();
  return names.split(/\s+/).map((name) => [name, optional] as const);
});

const config = v.section(Object.fromEntries(fields), "Use a map of KubeletConfiguration's fields.");

/** The flags of the reserved fields, and those that kubeadm or the boot sets. */
const RESERVED_FLAG = new RegExp(
  `^(${`address anonymous-auth authentication-token-webhook authorization-mode bootstrap-kubeconfig cert-dir
    cgroup-driver client-ca-file cloud-provider cluster-domain config container-runtime-endpoint
    enable-debugging-handlers enable-server healthz-.* help hostname-override kubeconfig node-ip node-labels pod-cidr
    pod-manifest-path port provider-id register-.* root-dir rotate-.* runonce tls-cert-file tls-private-key-file
    version`.replace(/\s+/g, "|")})$`,
);

const flags = v.flags.superRefine((values, context) => {
  for (const [name, value] of Object.entries(values)) {
    const addError = (message: string): void => context.addIssue({ code: "custom", path: [name], message });
    if (RESERVED_FLAG.test(name)) addError("The stack relies on its own value. Remove this flag.");
    // kubeadm writes them into one variable, which systemd splits into words.
    else if (/[\s"'\\$`]/.test(value)) addError("Use no space, quote, backslash or $, or set it under config.");
  }
});

export const kubelet = v.section({
  config: config
    .prefault({})
    .describe("Fields of KubeletConfiguration, merged over the defaults.")
    .meta({ external: true }),
  arguments: flags.default({}).describe("Further flags: texts, numbers, booleans or lists."),
});

export type KubeletSettings = z.output<typeof kubelet>;

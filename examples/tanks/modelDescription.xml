<?xml version="1.0" encoding="UTF-8"?>
<fmiModelDescription fmiVersion="2.0" modelName="Tanks" guid="{qlambda-tanks}">
  <CoSimulation modelIdentifier="tanks" canHandleVariableCommunicationStepSize="true"/>
  <UnitDefinitions><Unit name="V"/><Unit name="cm"/></UnitDefinitions>
  <DefaultExperiment stopTime="600" stepSize="3"/>
  <ModelVariables>
    <ScalarVariable name="v1" valueReference="0" causality="input" description="Pump voltage">
      <Real unit="V" min="0" max="10" start="0"/>
    </ScalarVariable>
    <ScalarVariable name="h1" valueReference="1" causality="output" initial="exact" description="Level of the lower tank">
      <Real unit="cm" min="0" start="10"/>
    </ScalarVariable>
    <ScalarVariable name="h2" valueReference="2" causality="output" initial="exact" description="Level of the upper tank">
      <Real unit="cm" min="0" start="10"/>
    </ScalarVariable>
    <ScalarVariable name="leak" valueReference="3" causality="parameter" variability="fixed" description="Extra outflow, as a fraction">
      <Real min="0" start="0"/>
    </ScalarVariable>
  </ModelVariables>
  <ModelStructure><Outputs><Unknown index="2"/><Unknown index="3"/></Outputs></ModelStructure>
</fmiModelDescription>
